"""How the level, the mode and a rule's own line combine."""

import pytest

pytestmark = pytest.mark.root

OWN_LINK = "os.symlink('private/file', 'leaf'); open('leaf', 'w')"


@pytest.mark.parametrize(
    "lines, foreign_link, own_link",
    [
        ("", "deny", None),
        ("level = Hardened", "deny", "deny"),
        ("level = hardened; mode = kill", "kill", "kill"),
        ("rule.own-link = deny", "deny", "deny"),
        ("rule.own-link = audit", "deny", "audit"),
        ("rule.own-link = deny; mode = kill", "kill", "deny"),
        ("rule.foreign-link = kill", "kill", None),
        ("rule.foreign-link = audit", "audit", None),
        ("rule.foreign-link = off; level = hardened", None, "deny"),
        ("rule.own-link = off; level = hardened; mode = audit", "audit", None),
        ("rule.own-link = kill; rule.foreign-link = deny; mode = audit", "audit", "audit"),
        ("rule.own-link = kill; rule.foreign-link = deny; mode = off", None, None),
    ],
)
def test_what_each_rule_does(site, objections, lines, foreign_link, own_link):
    conf = "".join(f"raceguard.{line}\n" for line in lines.split("; ") if line)
    site.link(site.home / "link", site.target)
    for rule, action, code in [
        ("foreign-link", foreign_link, "open('home/link', 'w')"),
        ("own-link", own_link, OWN_LINK),
    ]:
        expected = [f"{rule} {action}".removesuffix(" deny")] if action else []
        assert objections(code, conf) == expected


def test_a_rule_that_audits_leaves_the_call_to_the_next(site, objections):
    site.link(site.home / "link", site.target)
    code = "os.symlink('home/link', 'leaf'); open('leaf', 'w')"
    conf = "raceguard.level = hardened\nraceguard.rule.foreign-link = audit"
    assert objections(code, conf) == ["foreign-link audit", "own-link"]


@pytest.mark.parametrize(
    "line", ["level = high", "rule.swap = allow", "rule.none = off", "link = /a", "link = a -> /b"]
)
def test_a_bad_line_is_reported_and_weakens_nothing(site, objections, line):
    site.link(site.home / "link", site.target)
    found = objections("open('home/link', 'w')", f"raceguard.{line}")
    assert found == ["bad-setting ignore", "foreign-link"]
