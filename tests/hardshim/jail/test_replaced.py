"""A hidden or read-only path stays so when it is replaced from outside."""

import os
import signal
from pathlib import Path

import pytest

from support.servers import wait_until

SHARE = ["--rw", ".", "--chdir", "."]
BEFORE = """mkdir -p conf/keys; echo old >conf/file; echo old >conf/keys/file; echo old >real
    ln -s real link"""
CHANGES = {
    "edited": ("conf/file", "sed -i s/old/new/ conf/file"),
    "edited twice": ("conf/file", "sed -i s/old/other/ conf/file; sed -i s/other/new/ conf/file"),
    "remade": ("conf/file", "rm conf/file; echo new >conf/file"),
    "backed up": ("conf/file", "mv conf/file conf/file~; echo new >conf/file"),
    "directory remade": ("conf/keys", "rm -r conf/keys; mkdir conf/keys; echo new >conf/keys/file"),
    "parent remade": ("conf/file", "rm -r conf; mkdir conf; echo new >conf/file"),
    "parent swapped": ("conf/file", "mkdir n; echo new >n/file; mv conf old; mv n conf"),
}
HIDDEN_ONLY = {
    "link edited": ("link", "sed -i s/old/new/ link"),
    "made later": ("later/file", "mkdir later; echo new >later/file"),
}


def children(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def after_change(jail, home, options, path, change, script):
    """Runs `script` on the file at or in `path`, in a jail that started before the change."""
    jail.sh(None, BEFORE)
    file = "conf/keys/file" if path == "conf/keys" else path
    with jail.start(SHARE + options, ["sh", "-c", f"echo; read -r _; {script}", file]) as process:
        process.stdout.readline()
        jail.sh(None, change)
        if options:
            table = Path(f"/proc/{children(process)[1]}/mountinfo")
            wait_until(lambda: f" {home / path} " in table.read_text(), "a new mount")
        return process.communicate("\n")[0], (home / file).read_text()


@pytest.mark.parametrize("hides", [False, True])
@pytest.mark.parametrize("case", CHANGES | HIDDEN_ONLY)
def test_hidden(jail, home, case, hides):
    path, change = (CHANGES | HIDDEN_ONLY)[case]
    seen, _ = after_change(jail, home, ["--hide", path] * hides, path, change, 'cat "$0"; echo on')
    assert seen == ("on\n" if hides else "new\non\n")


@pytest.mark.parametrize("protects", [False, True])
@pytest.mark.parametrize("case", CHANGES)
def test_read_only(jail, home, case, protects):
    path, change = CHANGES[case]
    script = 'cat "$0"; echo jail >"$0"'
    seen, left = after_change(jail, home, ["--ro", path] * protects, path, change, script)
    assert (seen, left) == ("new\n", "new\n" if protects else "jail\n")


def test_files_move_past_a_hidden_one(jail, home):
    jail.sh(None, BEFORE)
    assert jail.attempt([*SHARE, "--hide", "conf/file"], "os.rename('real', 'conf/real')") == "ok"


def test_the_jail_ends_with_its_watcher(jail):
    jail.sh(None, BEFORE)
    with jail.start([*SHARE, "--hide", "real"], ["sh", "-c", "echo; cat"]) as process:
        process.stdout.readline()
        os.kill(int(children(process)[1]), signal.SIGKILL)
        assert process.wait() == 125


@pytest.mark.parametrize("is_log", [False, True])
def test_the_log_cannot_be_rewritten(jail, home, is_log):
    jail.sh(None, "echo old >log")
    jail.run([*SHARE, *["--log", home / "log"] * is_log], ["sh", "-c", "echo forged >log"])
    assert (home / "log").read_text() == ("old\n" if is_log else "forged\n")
