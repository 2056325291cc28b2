"""Each linter finds its files, passes a clean one and fails a faulty one."""

import json
import shutil

import pytest

from support.build import BUILD, SOURCE
from support.process import run

C_FUNCTION = "int f(int a, int b)\n{{\n    return {};\n}}\n"

CASES = [
    ("clang_format", "sample.h", "int a;\n", "int  a;\n"),
    ("clang_tidy", "sample.c", C_FUNCTION.format("a == b"), C_FUNCTION.format("a == b && a == b")),
    ("ruff_check", "sample.py", "A = 1\n", "import os\n"),
    ("ruff_format", "sample.py", "A = 1\n", "A=1\n"),
    ("mypy", "sample.py", "def f() -> None: ...\n", "def f(): ...\n"),
    ("shellcheck", "sample", '#!/bin/sh\nls "$1"\n', "#!/bin/sh\nls $1\n"),
]


@pytest.mark.parametrize("linter, name, clean, faulty", CASES, ids=[case[0] for case in CASES])
def test_linter(scratch, linter, name, clean, faulty):
    for config in (".clang-format", ".clang-tidy", "pyproject.toml"):
        shutil.copy(SOURCE / config, scratch)
    build = scratch / "build"
    build.mkdir()
    command = "gcc -Werror -Wlogical-op -c sample.c"  # clang has no such warning
    database = [{"directory": str(scratch), "file": "sample.c", "command": command}]
    (build / "compile_commands.json").write_text(json.dumps(database))

    def lint(text):
        (scratch / name).write_text(text)
        argv = ["bash", "-euo", "pipefail", "-c", f'. "$0"; lint_{linter}']
        env = {"BUILD": build, "VENV": BUILD / "venv"}
        return run([*argv, SOURCE / "scripts/lib/lint.sh"], env=env, cwd=scratch)

    passed, failed = lint(clean), lint(faulty)
    assert passed.returncode == 0, passed.stdout + passed.stderr
    assert failed.returncode != 0
    assert name in failed.stdout + failed.stderr
