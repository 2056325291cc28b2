"""Who may answer --ask."""

import fcntl
import os
import select
import socket
import termios
from contextlib import contextmanager

import pytest

from support.process import PYTHON
from support.txn import texts

WORK = "echo new > $HARDSHIM_TXN/a"
NO_TERMINAL = {"start_new_session": True}


@pytest.fixture(params=["pipe", "socket", "file", "deleted"])
def holding(request, site):
    """Gives a descriptor from which `text` can be read."""

    @contextmanager
    def make(text):
        path = site.home / "input"
        if request.param == "pipe":
            ours, theirs = os.pipe()
        elif request.param == "socket":
            ours, theirs = (end.detach() for end in socket.socketpair())
        else:
            theirs, ours = os.open(path, os.O_WRONLY | os.O_CREAT), os.open(path, os.O_RDONLY)
        if request.param == "deleted":
            path.unlink()
        os.write(theirs, text.encode())
        os.close(theirs)
        with open(ours) as file:
            yield file

    return make


@pytest.fixture(params=["bare", "jailed"])
def asking(request, site):
    jail = [site.hardshim, "jail", "--rw", site.dir, "--env", f"HARDSHIM_TXN={site.dir}", "--"]
    return lambda *command: site.argv([*jail * (request.param == "jailed"), *command], "--ask")


def declines(site, argv, cause, **more):
    errors = site.run(argv, status=1, **NO_TERMINAL | more).stderr
    assert cause in errors
    assert "no terminal" in errors
    assert texts(site.dir)["a"] == "old\n"


def test_input_that_was_not_read_answers_and_keeps_its_rest(site, holding, asking):
    with holding("y\nrest\n") as file:
        site.run(asking("sh", "-c", WORK), stdin=file, **NO_TERMINAL)
        assert file.read() == "rest\n"
    assert texts(site.dir)["a"] == "new\n"


def test_a_script_cannot_approve_itself(site, holding, asking):
    script = f"{WORK}; exec true\ny\n"
    with holding(script) as file:
        assert site.sh("bash; cat", stdin=file, env={"HARDSHIM_TXN": site.home}) == "y\n"
    with holding(script) as file:
        declines(site, asking("bash"), "has read from standard input", stdin=file)


def test_seeking_back_hides_no_read(site, holding):
    script = f"{WORK}; read -r _; {PYTHON} -c 'import os; os.lseek(0, 0, 0)' || true"
    with holding("y\n") as file:
        declines(site, site.argv(script, "--ask"), "has read", stdin=file)


def test_all_of_a_long_input_arrives(site):
    site.sh("seq 400000 > input")
    for feed in '"$@" < input', 'cat input | "$@"':
        done = site.run(["sh", "-c", feed, "-", *site.argv("cksum", "--ask")], 1, **NO_TERMINAL)
        assert done.stdout == site.sh("cksum < input")


def test_an_answer_may_come_after_the_command(site, asking):
    with site.start(asking("sh", "-c", WORK), **NO_TERMINAL) as txn:
        assert txn.stdout.readline().startswith("changed")
        txn.communicate("y\n")
    assert (txn.returncode, texts(site.dir)["a"]) == (0, "new\n")


def test_a_slow_producer_cannot_answer(site, asking):
    with site.start(asking("bash"), **NO_TERMINAL) as txn:
        print(f"{WORK}; exit", file=txn.stdin, flush=True)
        assert txn.stdout.readline().startswith("changed")
        txn.communicate("y\n")
    assert (txn.returncode, texts(site.dir)["a"]) == (1, "old\n")


def test_writing_to_the_pipe_does_not_answer(site, asking):
    script = f"{WORK}; echo y > /proc/self/fd/0"
    piped = ["sh", "-c", 'true | "$@"', "-"]
    control = [*piped, "sh", "-c", f"{script}; cat"]
    assert site.run(control, env={"HARDSHIM_TXN": site.home}).stdout == "y\n"
    site.run([*piped, *asking("sh", "-ec", script)], status=1, **NO_TERMINAL)


def test_filling_the_pipe_again_hides_no_read(site, asking):
    """On one processor the pipe is usually full again before anyone can look."""
    refill = "import os; os.write(os.open('/proc/self/fd/0', os.O_WRONLY), os.read(0, 2))"
    one = ["taskset", "-c", min(os.sched_getaffinity(0)), "chrt", "--batch", "0"]
    for _ in range(3):
        argv = [*one, "sh", "-c", 'echo y | "$@"', "-", *asking(PYTHON, "-c", refill)]
        declines(site, argv, "has read")


@pytest.mark.parametrize(
    "shell, script, cause",
    [
        ('echo n > in; "$@" < in', "echo y > in", "has changed"),
        ('mkfifo in; "$@" <> in', "echo y > in", "named pipe"),
        ('printf "x\\ny\\n" | "$@" 3<&0', "read -r _ <&3", "another descriptor"),
    ],
)
def test_other_ways_to_the_input(site, shell, script, cause):
    declines(site, ["sh", "-c", shell, "-", *site.argv(f"{WORK}; {script}", "--ask")], cause)


@pytest.mark.parametrize("ahead, answer, status", [(b"n\n", b"y\n", 0), (b"y\n", b"n\n", 1)])
def test_the_terminal_is_asked_and_type_ahead_does_not_count(site, ahead, answer, status):
    master, terminal = os.openpty()
    os.write(master, ahead)
    shown = os.read(master, 100)
    control = {"preexec_fn": lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)}
    with site.start(site.argv(["bash"], "--ask"), **NO_TERMINAL | control) as txn:
        print(f"{WORK}; exit\ny", file=txn.stdin, flush=True)
        while b"Commit?" not in shown and txn.poll() is None:
            if select.select([master], [], [], 0.1)[0]:
                shown += os.read(master, 100)
        os.write(master, answer)
        assert (txn.wait(60), b"Commit?" in shown) == (status, True)
    os.close(master)
    os.close(terminal)
    assert texts(site.dir)["a"] == ("old\n" if status else "new\n")


def test_the_command_cannot_choose_the_terminals_keys(site):
    """With these keys, a terminal's late reply to a query would be a "y" and its end."""
    master, slave = os.openpty()
    with site.start(site.argv(f"{WORK}; stty kill '$' eof R", "--ask"), stdin=slave) as txn:
        while txn.stderr.read(1) != "?":
            pass
        os.write(master, b"\033[1;2$yRRn\n")
        assert txn.wait() == 1
    os.close(master)
    os.close(slave)
    assert texts(site.dir)["a"] == "old\n"
