"""A jail has a terminal of its own."""

import fcntl
import os
import select
import signal
import termios
from contextlib import contextmanager

import pytest

from support.jail import Jail, python
from support.process import PYTHON
from support.unprivileged import UID


class Screen:
    def __init__(self, master, slave):
        self.master, self.slave, self.text = master, slave, ""

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, wanted):
        """All that was shown up to `wanted`."""
        while wanted not in self.text:
            assert select.select([self.master], [], [], 60)[0], self.text
            self.text += os.read(self.master, 65536).decode()
        shown, _, self.text = self.text.partition(wanted)
        return shown

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, bytes([rows, 0, columns, 0, 0, 0, 0, 0]))


@pytest.fixture(params=["user", pytest.param("root", marks=pytest.mark.root)])
def session(request, jail, home):
    if request.param == "root":
        jail = Jail(jail.hardshim, home, user={})
    screen = Screen(*os.openpty())
    os.fchown(screen.slave, UID, -1)
    screen.resize(24, 80)

    @contextmanager
    def begin(command, options=(), **more):
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], screen.slave) | more
        take = lambda: fcntl.ioctl(screen.slave, termios.TIOCSCTTY, 0)  # noqa: E731
        modes = termios.tcgetattr(screen.slave)
        with jail.start(options, command, start_new_session=True, preexec_fn=take, **streams) as it:
            yield screen, it
        assert termios.tcgetattr(screen.slave) == modes

    yield begin
    os.close(screen.master)
    os.close(screen.slave)


def test_a_passphrase_is_not_echoed(session):
    code = """
        libc.getpass.restype = ctypes.c_char_p
        open("/dev/tty").close()
        print(len(libc.getpass(b"Passphrase:")), input("Name:").upper())
    """
    with session(python(code)) as (screen, process):
        screen.expect("Passphrase:")
        screen.type("sesame\r")
        assert "sesame" not in screen.expect("Name:")
        screen.type("ali\r")
        assert screen.expect("ok") == "ali\r\n6 ALI\r\n"
        assert process.wait() == 0


def test_job_control(session):
    with session(["bash", "--norc"], ["--env", "PS1=ready>"]) as (screen, process):
        assert "no job control" not in screen.expect("ready>")
        screen.type("sh -c 'echo $((6 * 7)); exec cat'\r")
        screen.expect("42")
        screen.type("\x1a")
        assert "Stopped" in screen.expect("ready>")
        screen.type("fg; exit\r")
        screen.expect("exec cat")
        screen.type("\x04")
        assert process.wait() == 0


def test_resizing(session):
    code = """
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
        print(*os.get_terminal_size())
        signal.sigwait([signal.SIGWINCH])
        print(*os.get_terminal_size())
    """
    with session(python(code)) as (screen, process):
        screen.expect("80 24")
        screen.resize(50, 132)
        screen.expect("132 50")
        assert process.wait() == 0


@pytest.mark.parametrize("key, trap, status", [("\x03", "", 130), ("\x1c", "INT QUIT", 137)])
def test_keys_end_the_jail(session, key, trap, status):
    with session(["sh", "-c", f"trap '' USR1 {trap}; echo ready; exec cat"]) as (screen, process):
        screen.expect("ready")
        screen.type(key)
        assert process.wait() == status


def test_the_callers_terminal_stays_outside(session):
    script = "stty -echo; stat -L -c %t:%T /dev/stdin /dev/stdout /dev/stderr /dev/console"
    with session(["sh", "-ec", f"{script}; seq 20000"]) as (screen, process):
        device = os.fstat(screen.slave).st_rdev
        shown = screen.expect("\r\n20000\r\n").split()
        assert len(shown) == 4 + 19999
        assert f"{os.major(device):x}:{os.minor(device):x}" not in shown
        assert process.wait() == 0


def test_redirected_output_stays_as_it_is(session, home):
    with (
        open(home / "out", "wb") as out,
        session([PYTHON, "-c", "print(1)"], stdout=out) as (_, it),
    ):
        assert it.wait() == 0
    assert (home / "out").read_bytes() == b"1\n"


def test_a_failed_start_is_explained(session):
    with session(["true"], ["--chdir", "/srv/absent"]) as (screen, process):
        screen.expect("cannot start in")
        screen.expect("nothing was run")
        assert process.wait() == 125


def test_ctrl_c_stops_the_calling_script(session, jail):
    script = f"{jail.hardshim} jail sh -c 'echo ready; exec cat'; exit 7"
    with session(["sh", "-c", script], None) as (screen, process):
        screen.expect("ready")
        screen.type("\x03")
        assert process.wait() == -signal.SIGINT


def test_lines_and_an_end_typed_ahead(session, jail):
    script = f"read -r go; exec {jail.hardshim} jail wc -c"
    with session(["sh", "-c", script], None) as (screen, process):
        screen.type("go\rone\rtwo\x04\x04")
        screen.expect("7\r\n")
        assert process.wait() == 0


def test_a_stopped_terminal_does_not_hold_the_jail(session):
    code = "open('file', 'w'); termios.tcflow(1, termios.TCOOFF); os._exit(3)"
    with session(python(code), env={"HARDSHIM_TXN": "/srv"}) as (_, process):
        assert process.wait() == 3


def test_the_jail_ends_with_bubblewrap(session):
    with session(["sh", "-c", "echo ready; cat"]) as (screen, process):
        screen.expect("ready")
        with open(f"/proc/{process.pid}/task/{process.pid}/children") as children:
            os.kill(int(children.read()), signal.SIGKILL)
        assert process.wait() == 137


ASK = """import ctypes, sys
libc = ctypes.CDLL(None)
libc.getpass.restype = ctypes.c_char_p
print("length", len(libc.getpass(b"Pass" + b"phrase:")), file=sys.stderr)
"""


@pytest.fixture
def shell(session, jail, home):
    """An interactive shell outside, in which $JAIL starts a jail that sees ask.py."""
    (home / "ask.py").write_text(ASK)
    line = f"{jail.hardshim} jail --mount ask.py:ask.py --"
    env = {"PS1": "ready>", "JAIL": line, "TERM": "dumb", "HISTFILE": "/dev/null"}
    with session(["bash", "--norc", "-b"], None, env=env) as (screen, process):
        screen.expect("ready>")
        yield screen
        screen.type("exit 0\r")
        assert process.wait() == 0


@pytest.mark.parametrize("line", ["echo | {}", "{} | cat", "{} </dev/null", "echo | {} 2>&1 | cat"])
def test_a_passphrase_in_a_pipeline(shell, line):
    shell.type(line.format(f"$JAIL {PYTHON} ask.py") + "\r")
    shell.expect("Passphrase:")
    shell.type("sesamo\x7fe\r")
    assert "sesam" not in shell.expect("length 6")
    assert "sesam" not in shell.expect("ready>")


def test_without_a_terminal_the_passphrase_goes_to_the_shell(shell):
    """The control for the test above."""
    shell.type(f"sleep 600 | setsid -w {PYTHON} ask.py\r")
    shell.expect("Passphrase:")
    shell.type("sesame\r")
    shell.expect("sesame")
    shell.type("\x03")
    shell.expect("ready>")


def test_a_background_jail_stops_to_ask(shell):
    shell.type(f"$JAIL {PYTHON} ask.py &\r")
    assert "Passphrase:" not in shell.expect("Stopped")
    shell.type("fg\r")
    shell.expect("Passphrase:")
    shell.type("sesame\r")
    assert "sesame" not in shell.expect("length 6")
    shell.expect("ready>")


def test_a_background_jail_gets_no_keys(shell, home):
    shell.type("$JAIL head -n 1 >got &\r")
    shell.expect("Stopped")
    shell.type("echo $((6 * 7))\r")
    shell.expect("42")
    assert (home / "got").read_text() == ""
    shell.type("fg; echo $((6 * 8))\r")
    shell.expect("head -n 1 > got")
    shell.type("mine\r")
    shell.expect("48")
    assert (home / "got").read_text() == "mine\n"


def test_keys_that_a_piped_jail_does_not_ask_for_go_to_others(shell):
    reader = "{ read -r _; echo $((6 * 7)); read -r key </dev/tty; echo got-$key; }"
    shell.type(f"echo | $JAIL yes | {reader}\r")
    shell.expect("42")
    shell.type("q\r")
    shell.expect("got-q")
    shell.expect("ready>")


@pytest.mark.parametrize("wait", ["0", "select.select([0], [], [])"], ids=["read", "select"])
def test_lines_reach_a_jail_whose_output_is_piped(shell, wait):
    code = f"import os, select; print(6 * 7); [print(({wait}, os.read(0, 9))[1]) for _ in (1, 2)]"
    shell.type(f"$JAIL {PYTHON} -uc '{code}' | cat\r")
    shell.expect("42")
    shell.type("one\r\x04")
    assert shell.expect("b''").split() == ["one", r"b'one\n'"]
    shell.expect("ready>")


def test_output_of_a_piped_jail_looks_as_it_would_outside(shell):
    shell.type("echo | $JAIL seq 41 43\r")
    assert shell.expect("\n43\r\n").endswith("41\r\n42\r")
    shell.expect("ready>")
