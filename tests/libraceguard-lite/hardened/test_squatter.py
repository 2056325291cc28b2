"""What another account has put in a sticky shared directory is not used."""

import os
import socket

import pytest

from support.build import RACEGUARD
from support.process import OTHER_STRANGER, PYTHON, STRANGER, run

pytestmark = pytest.mark.root

CONNECT = "socket.socket(socket.AF_UNIX).connect('{}')"


@pytest.fixture(autouse=True)
def squat(site):
    site.file(site.tmp / "file", STRANGER)
    site.file(site.directory(site.directory(site.tmp / "theirs", STRANGER) / "sub") / "file")
    site.file(site.tmp / "theirs/file", STRANGER)
    site.directory(site.tmp / "theirs/open", mode=0o777)
    site.link(site.tmp / "theirs/link", site.home)
    site.file(site.home / "file", STRANGER)
    with socket.socket(socket.AF_UNIX) as theirs, socket.socket(socket.AF_UNIX) as ours:
        for listener, name in (theirs, "socket"), (ours, "roots"):
            listener.bind(str(site.tmp / name))
            listener.listen()
        os.chown(site.tmp / "socket", STRANGER, STRANGER)
        yield


READ_RULE = "raceguard.rule.squatter-read = deny"
READS = [
    "open('tmp/file')",
    "open('tmp/theirs/file')",
    "open('tmp/theirs/link/file')",
    CONNECT.format("tmp/socket"),
    "os.chdir('tmp/theirs'); open('file')",
    "open('/dev/fd/%d/file' % os.open('tmp/theirs', 0))",
    "os.rename('tmp/file', 'tmp/file.bak')",
    "os.rename('tmp/theirs/file', 'taken')",
]


@pytest.mark.parametrize(
    "code",
    [
        "os.open('tmp/file', os.O_WRONLY)",
        "os.truncate('tmp/file', 0)",
        "open('tmp/theirs/new', 'x')",
        "open('tmp/theirs/link/file', 'w')",
        "os.mkdir('tmp/theirs/open/new')",
        "os.symlink('text', 'tmp/theirs/new')",
        "os.rename('source', 'tmp/theirs/new')",
        "os.rename('tmp/theirs/file', 'tmp/theirs/file.bak')",
        "socket.socket(socket.AF_UNIX).bind('tmp/theirs/new')",
        "os.chdir('tmp/theirs/open'); open('new', 'w')",
        "os.chdir('tmp/theirs/link'); os.mkdir('new')",
        "os.mkdir('new', dir_fd=os.open('tmp/theirs/open', os.O_PATH))",
        "open('/dev/fd/%d/new' % os.open('tmp/theirs/open', 0), 'w')",
        f"os.chown('tmp/file', {OTHER_STRANGER}, -1); open('tmp/file', 'w')",
    ],
)
def test_writing_is_refused(site, refuses, code):
    refuses("squatter", code)


@pytest.mark.parametrize("code", READS)
@pytest.mark.parametrize("conf, expected", [("", []), (READ_RULE, ["squatter-read"])])
@pytest.mark.parametrize("level", ["standard", "hardened"])
def test_reading_is_refused_only_on_request(site, objections, code, conf, expected, level):
    assert objections(code, f"raceguard.level = {level}\n{conf}") == expected
    if expected:
        assert (site.tmp / "file").exists() and (site.tmp / "theirs/file").exists()


@pytest.mark.parametrize("conf, text", [("", "PRECIOUS\n"), (READ_RULE, "precious\n")])
def test_an_in_place_edit_works_or_does_not_start(site, objections, conf, text):
    code = """import fileinput
for line in fileinput.input('tmp/file', True): print(line.upper(), end='')"""
    objections(code, f"raceguard.level = hardened\n{conf}")
    assert (site.tmp / "file").read_text() == text


def test_a_refused_rename_does_not_add_to_an_earlier_refusal(site, objections):
    site.link(site.home / "link", site.target)
    kept = site.file(site.root / "kept")
    code = f"""from contextlib import suppress
with suppress(PermissionError): open('{site.home}/link', 'w')
with suppress(PermissionError): os.rename('tmp/file', 'kept')
with open('kept', 'w') as file: file.write('other work')
exit(1)"""
    assert objections(code, READ_RULE) == ["foreign-link", "squatter-read"]
    assert kept.read_text() == "other work"


def test_closing_a_directory_hides_nothing(site, refuses):
    (site.tmp / "theirs").chmod(0o700)
    refuses("squatter", "open('new', 'w')", uid=OTHER_STRANGER, cwd=site.tmp / "theirs/open")


def test_an_ordinary_user_is_covered(site, refuses):
    (site.tmp / "file").chmod(0o666)
    refuses("squatter", "open('tmp/file', 'r+')", uid=OTHER_STRANGER)


def test_a_deep_tree_hides_nothing(site, refuses):
    deep = site.tmp / "theirs"
    for _ in range(100):
        deep = site.directory(deep / "d", STRANGER)
    refuses("squatter", "open('new', 'w')", cwd=deep)


def test_the_work_in_a_deep_tree_does_not_grow_with_its_depth(site):
    def calls(depth):
        top = site.directory(site.home / str(depth), STRANGER)
        code = f"import os\nos.umask(2)\nfor _ in range({depth}): os.mkdir('d'); os.chdir('d')"
        trace = ["strace", "-o", site.root / "trace", "-E", f"LD_PRELOAD={RACEGUARD}"]
        run(
            [*trace, PYTHON, "-ISc", code], env={"RACEGUARD_LEVEL": "hardened"}, cwd=top, check=True
        )
        return len((site.root / "trace").read_text().splitlines())

    assert calls(400) < 2.2 * calls(200)


@pytest.mark.parametrize(
    "code",
    [
        "os.listdir('tmp/theirs'); os.stat('tmp/file'); os.chdir('tmp/theirs/sub')",
        "os.unlink('tmp/file'); shutil.rmtree('tmp/theirs')",
        "subprocess.run('du -s tmp; find tmp -mindepth 1 -delete', shell=True, check=True)",
        "os.rename('source', 'tmp/file'); open('tmp/file')",
        "os.makedirs('tmp/theirs/sub', exist_ok=True)",
        "os.mkdir('tmp/theirs/sub/new')",  # only root can write that directory
        f"open('tmp/new', 'x'); os.chown('tmp/new', {STRANGER}, -1); open('tmp/new', 'w')",
        f"os.mkdir('tmp/new'); os.fchown(os.open('tmp/new', 0), {STRANGER}, -1); "
        "open('tmp/new/file', 'w')",
        f"os.seteuid({STRANGER}); os.mkdir('tmp/new'); os.seteuid(0); open('tmp/new/file', 'w')",
        CONNECT.format("tmp/roots"),
        "os.symlink('../tmp/roots', 'home/socket'); " + CONNECT.format("home/socket"),
        "os.chmod('tmp', 0o777); open('tmp/file')",
    ],
)
def test_left_alone(objections, code):
    assert objections(code, f"raceguard.level = hardened\n{READ_RULE}") == []


def test_a_path_can_be_allowed(site, objections):
    conf = f"{READ_RULE}\nraceguard.allow = {site.tmp}/sock*"
    assert objections(CONNECT.format("tmp/socket") + "; open('tmp/file')", conf) == [
        "squatter-read"
    ]


@pytest.mark.parametrize("mode, expected", [("off", []), ("deny", ["foreign-link"])])
@pytest.mark.parametrize(
    "opening",
    ["os.open('spool/link', 0)", "os.open('spool/link', 0); os.rename('home/a', 'home/b')"],
)
def test_a_squatters_link_does_not_weaken_another_restriction(
    site, objections, opening, mode, expected
):
    """The descriptor lies inside the target of the squatter's link too."""
    site.link(site.spool / "link", site.directory(site.home / "a"))
    code = f"os.open('tmp/theirs/link', 0); fd = {opening}; os.fchmod(fd, 0o777)"
    assert objections(code, f"raceguard.level = hardened\nraceguard.mode = {mode}") == expected
