"""The race guard's manual names every setting and rule, and only tests that exist."""

import re

import pytest

from support.build import SOURCE

KEYS = (SOURCE / "common/config/keys.c").read_text()
TESTS = SOURCE / "tests/libraceguard-lite"
THREAT_MODEL = (SOURCE / "docs/threat-model.md").read_text()


def words_in(page):
    return set(re.findall(r"[\w.-]*\w", (SOURCE / "docs" / page).read_text()))


@pytest.mark.parametrize("page", ["settings.md", "man/hardshim.conf.5.scd"])
def test_each_setting_is_described(page):
    keys = set(re.findall(r'\[KEY_\w+\] = \{"([\w.]+)"', KEYS))
    assert "raceguard.syscalls" in keys
    assert keys - words_in(page) == set()


@pytest.mark.parametrize(
    "page", ["libraceguard-lite.md", "threat-model.md", "man/libraceguard-lite.7.scd"]
)
def test_each_rule_is_described(page):
    rules = set(re.findall(r'RULE_PREFIX "([\w-]+)"', KEYS))
    assert "squatter-read" in rules
    assert rules - words_in(page) == set()


def test_the_threat_model_names_tests_that_exist():
    files = re.findall(r"`(\w+/test_\w+\.py)`", THREAT_MODEL)
    assert files and [file for file in files if not (TESTS / file).exists()] == []
    misses = "".join(file.read_text() for file in TESTS.glob("foreign_link/test_misses*.py"))
    named = set(re.findall(r"`(test_\w+)`", THREAT_MODEL))
    assert named and named - set(re.findall(r"def (test_\w+)", misses)) == set()
