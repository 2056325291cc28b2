"""hardshim events --suggest, against what the guard then lets through."""

import os

import pytest

from support.build import RACEGUARD
from support.etc import Etc
from support.event_logs import EXCEPTION, LINK, active, binding, events, line, summary
from support.process import STRANGER, run

pytestmark = pytest.mark.root

AUDIT = "raceguard.mode = audit"
OTHER = STRANGER + 1


class Server:
    """A private /srv, where a user's links lead to directories of root's."""

    def __init__(self, scratch):
        self.scratch, self.srv, self.log = scratch, scratch / "srv", scratch / "guard.log"

    def directory(self, name, owner=0, mode=0o755):
        run(["install", "-d", "-m", f"{mode:o}", "-o", str(owner), self.srv / name], check=True)

    def link(self, name, target, owner=STRANGER):
        link = self.srv / name
        self.directory(link.parent, owner)
        if not (self.srv / target).exists():
            self.directory(target)
        link.unlink(missing_ok=True)
        link.symlink_to(f"/srv/{target}")
        os.lchown(link, owner, owner)

    def _options(self, conf):
        etc = Etc(self.scratch, f"log = {self.log}\n{conf}")
        return etc.options(then=binding(self.srv, "/srv"))

    def works(self, name, conf):
        argv = [
            "sh",
            "-c",
            'if [ -d "$0" ]; then echo >"$0/f"; else echo >"$0"; fi',
            f"/srv/{name}",
        ]
        return run(argv, [RACEGUARD], {"HARDSHIM_LOG": None}, **self._options(conf)).returncode == 0

    def audit(self, name, target, owner=STRANGER):
        self.link(name, target, owner)
        assert self.works(name, AUDIT)

    def suggest(self, conf=""):
        return events("--suggest", self.log, **self._options(conf))


@pytest.fixture
def server(scratch):
    return Server(scratch)


@pytest.mark.parametrize(
    "seen, later, unrelated",
    [
        ("releases/20270101", "releases/20270108", "data"),
        ("releases/7/public", "releases/8/public", "releases/8/keys"),
        ("releases/a1b2c3d", "releases/fedcbaa", "data"),
        ("www/20270101120000", "www/20270108090000", "www/admin"),
        ("www/2027-01-01_a1b", "www/2027-01-08_f00", "www/admin"),
        ("www/shop-1.2.3", "www/shop-2.0", "www/blog-1.2.3"),
        ("www/3f2a9c1", "www/abcdef0", "www/admin"),
    ],
)
def test_a_line_survives_the_next_deploy(server, seen, later, unrelated):
    server.audit("app/current", seen)
    conf = server.suggest()
    assert (len(active(conf)), "Wider than what was seen" in conf) == (1, True)
    server.link("app/current", later)
    assert (server.works("app/current", ""), server.works("app/current", conf)) == (False, True)
    server.link("app/current", unrelated)
    assert not server.works("app/current", conf)


@pytest.mark.parametrize("target", ["customers/1001", "data/disk1", "releases/shared"])
def test_a_name_that_is_no_release_stays_exact(server, target):
    server.audit("app/current", target)
    assert active(server.suggest()) == [f"raceguard.link = /srv/app/current -> /srv/{target}"]


@pytest.mark.parametrize(
    "name, owner, mode", [("keys", 0, 0o700), (".keys", 0, 0o750), ("2", OTHER, 0o755)]
)
def test_a_wildcard_that_would_reach_further_is_not_suggested(server, name, owner, mode):
    server.directory(f"releases/{name}", owner, mode)
    server.audit("app/current", "releases/1")
    conf = server.suggest()
    assert active(conf) == ["raceguard.link = /srv/app/current -> /srv/releases/1"]
    assert "Warning: this names one release" in conf


@pytest.mark.parametrize(
    "seen", [["releases/1"], ["releases/1", "releases/2"], ["sites/a", "sites/b", "sites/c"]]
)
def test_links_that_differ_in_one_component_get_one_line(server, seen):
    for directory in seen:
        server.audit(f"{directory}/log", "logs")
    parent = seen[0].split("/")[0]
    conf = server.suggest()
    assert active(conf) == [f"raceguard.link = /srv/{parent}/*/log -> /srv/logs"]
    server.link(f"{parent}/next/log", "logs")
    assert server.works(f"{parent}/next/log", conf)


@pytest.mark.parametrize(
    "second, target, owner",
    [
        ("sites/b/log", "other", STRANGER),
        ("sites/b/tmp", "logs", STRANGER),
        ("sites/b/log", "logs", OTHER),
    ],
)
def test_other_links_stay_apart(server, second, target, owner):
    server.audit("sites/a/log", "logs")
    server.audit(second, target, owner)
    lines = active(server.suggest())
    assert (len(lines), "*" in "".join(lines)) == (2, False)


def test_merged_links_let_in_no_other_account(server):
    server.audit("sites/a/log", "logs")
    server.audit("sites/b/log", "logs")
    server.link("sites/c/log", "logs", OTHER)
    conf = server.suggest()
    assert [server.works(f"sites/{name}/log", conf) for name in "abc"] == [True, True, False]


@pytest.mark.parametrize(
    "installed, is_left_out",
    [
        ("raceguard.link = /srv/app/current -> /srv/releases/*", True),
        ("RaceGuard.Link=/srv/*/current/ -> /srv/releases/1/\r\n", True),
        ("raceguard.allow = /srv/app/*", True),
        (f"raceguard.trust = {STRANGER}", True),
        ("[/usr/bin/*]\nraceguard.link = /srv/app/current -> /srv/*", True),
        ("[/opt/other]\nraceguard.link = /srv/app/current -> /srv/*", False),
        ("raceguard.link = /srv/app/current -> /srv/releases/2", False),
    ],
)
def test_installed_lines_are_left_out(server, installed, is_left_out):
    server.audit("app/current", "releases/1")
    assert (not active(server.suggest(installed))) == is_left_out
    assert server.works("app/current", installed) == is_left_out


@pytest.mark.parametrize(
    "target, owner, mode, is_active, words",
    [
        ("data", 0, 0o755, True, "# The target is a directory of root with mode 0755."),
        ("data", 1, 0o755, True, "Warning: the target is a directory of daemon with mode 0755"),
        ("data", 0, 0o750, True, "mode 0750, which the link's owner may not read"),
        ("data", 0, 0o700, False, "private, a directory of root with mode 0700"),
        ("data/sub", 1, 0o700, False, "lies in a directory of daemon with mode 0700"),
        ("data/key", 0, 0o755, False, "private, a file of root with mode 0640"),
    ],
)
def test_the_targets_owner_and_mode(server, target, owner, mode, is_active, words):
    server.directory("data", owner, mode)
    (server.srv / "data/key").touch(0o640)
    server.audit("app/current", target)
    conf = server.suggest()
    assert (bool(active(conf)), words in conf) == (is_active, True)


def test_a_release_in_an_allowed_path_is_widened_too(log):
    file = log(line(link=None, target=None, path="/srv/releases/20270101/pid"))
    wanted = ["[/usr/bin/tool]", "raceguard.allow = /srv/releases/*/pid"]
    assert active(events("--suggest", file)) == wanted


def test_a_flood_neither_hides_roots_event_nor_overfills_the_config(log):
    file = log("".join(line(uid=5, link=f"/srv/{i}") for i in range(5010)) + line())
    assert summary(file)["ungrouped"] == 10
    text = events("--suggest", file)
    assert active(text) == [EXCEPTION]
    assert len(text) < 65536
    assert "Suggestions left out" in text


@pytest.mark.parametrize(
    "contents, reason",
    [
        *[
            (line(target=target), "sensitive")
            for target in ("/", "/etc/shadow", "/var/spool", "/home/a", "/home/a/.ssh/x", "/usr/x")
        ],
        (line(target="/srv/../etc"), "resolved form"),
        (line(link="/tmp/a/b"), "world-writable"),
        (line(event="appeared"), "as in an attack"),
        (line() + line(event="appeared", executable="/usr/bin/other"), "as in an attack"),
        (line(event="swap", link=None), "as in an attack"),
        (line() + line(event="swap"), "as in an attack"),
        (line(event="squatter-read", link=None), "took the name first"),
        (line(event="squatter", link=None), "took the name first"),
        (line(link=None, path="/tmp/a"), "another account"),
        (line(truncated=1), "cut short"),
        (line(target=None), "where the link led"),
        (line(uid=5), "other than root"),
        (line(time=None), "any user"),
        ("Mar  1 12:00:00 host hardshim[7]: " + line(), "any user"),
        ("Mar  1 12:00:00 host other[7]: two lines\n" + line(), "any user"),
    ],
)
def test_what_is_not_advised(log, contents, reason):
    text = events("--suggest", log(contents))
    assert active(text) == []
    assert reason in text


def test_a_log_that_others_can_write_proves_nothing(log):
    file = log(line())
    assert active(events("--suggest", file)) == [EXCEPTION]
    file.chmod(0o622)
    assert active(events("--suggest", file)) == []


def test_links_come_once_and_before_the_sections(log):
    file = log(line(link=None, target=None) * 2 + line() + line(executable="/usr/bin/other"))
    wanted = [EXCEPTION, "[/usr/bin/tool]", f"raceguard.allow = {LINK}/f"]
    assert active(events("--suggest", file)) == wanted


@pytest.mark.parametrize(
    "name",
    ["plain", "*", "?", "[a-z]", "a\\", "a -> b", "a #b ;c", '"a"', "a ", " a", "a-", "é=日本"],
)
def test_from_audit_to_deny(server, name):
    server.link(f"app/{name}", f"sites/{name}")
    assert server.works(f"app/{name}", "raceguard.mode = audit")
    conf = server.suggest()
    assert len(active(conf)) == 1
    assert not server.works(f"app/{name}", "")
    assert server.works(f"app/{name}", conf)

    server.link("app/x", f"sites/{name}")
    assert not server.works("app/x", conf)
    server.link(f"app/{name}", "sites/x")
    assert not server.works(f"app/{name}", conf)
    assert "bad-setting" not in server.log.read_text()


@pytest.mark.parametrize(
    "name", ["a\nraceguard.mode = off", "a\rb", "\x1b[2J", "\x9b2J", "a\xa0", "\u202e", "\udcff"]
)
def test_a_name_cannot_add_a_line_or_drive_a_terminal(server, name):
    server.link(f"app/{name}", f"sites/{name}")
    assert server.works(f"app/{name}", "raceguard.mode = audit")
    conf = server.suggest()
    assert active(conf) == []
    assert "cannot be written" in conf
    for text in (conf, events(server.log), events("--json", server.log)):
        assert text.isascii()
        assert text.replace("\n", "").isprintable()
