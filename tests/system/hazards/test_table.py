"""README.md names a test for each hazard, and each of those exists."""

import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROWS = re.findall(r"^\| (?!Hazard )(.+) \| (.*)\|$", (HERE / "README.md").read_text(), re.M)


def missing(cell):
    """What the cell names that is not there. A name in brackets is one of the test's cases."""
    absent, source = [], ""
    for reference in re.findall(r"`(.*?)`", cell):
        file, test, case = re.fullmatch(r"(.*)::(\w+)(?:\[(\w+)\])?", reference).groups("")
        if file:
            path = HERE.parents[1] / file
            source = path.read_text() if path.exists() else ""
        if f"\ndef {test}(" not in source or not re.search(rf"\b{case}\b", source):
            absent.append(reference)
    return absent


def test_every_hazard_names_tests_that_exist():
    assert ROWS
    assert [hazard for hazard, cell in ROWS if "::test_" not in cell] == []
    assert [reference for _, cell in ROWS for reference in missing(cell)] == []


@pytest.mark.parametrize(
    "reference",
    [
        "system/hazards/test_none.py::test_ordinary_work",
        "system/hazards/test_calls.py::test_ordinary",
        "system/hazards/test_calls.py::test_ordinary_work[no_such_case]",
    ],
)
def test_a_wrong_name_is_noticed(reference):
    assert missing(f"`{reference}`") == [reference]
