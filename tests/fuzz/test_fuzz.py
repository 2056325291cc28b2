"""The fuzzers check themselves, under ASan and UBSan. Fixed seeds make every run the same."""

import pytest

from support.build import BUILD
from support.process import run

# Rounds in an ordinary run, and the kinds of case that they must reach.
FUZZERS = {
    "escaper": (300_000, {"bare", "quoted", "cut"}),
    "parser": (15_000, {"read", "refused"}),
    "walk": (300, {"found", "ENOENT", "ENOTDIR", "ELOOP"}),
}


@pytest.mark.parametrize("scale", [1, pytest.param(50, marks=pytest.mark.long)])
@pytest.mark.parametrize("name", FUZZERS)
def test_fuzzer_finds_nothing(scratch, name, scale):
    rounds, kinds = FUZZERS[name]
    result = run([BUILD / "tests/fuzz" / name, 1, rounds * scale], cwd=scratch, timeout=3600)
    assert (result.returncode, result.stderr) == (0, "")
    assert kinds <= {line.split()[0] for line in result.stdout.splitlines()}
