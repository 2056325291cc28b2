"""What a jail shows of the machine's files, descriptors and environment."""

import os
import socket
from pathlib import Path

import pytest

from support.jail import python, with_landlock
from support.servers import descendants, wait_until
from support.unprivileged import give


@pytest.fixture
def data(home):
    (home / "data/sub").mkdir(parents=True)
    (home / "data/file").write_text("shared")
    (home / "secret").write_text("secret")
    return give(home) / "data"


def test_home_is_an_empty_scratch_directory_that_no_other_jail_sees(jail, data):
    script = 'pwd; echo "$HOME"; ls -A; touch left'
    assert jail.sh([], script).split() == ["/scratch", "/scratch"]
    assert jail.sh([], "ls -A") == ""
    assert "secret" in jail.sh(None, "ls -A")


@pytest.mark.parametrize("directory", ["/tmp", "/var/tmp", "/dev/shm"])
def test_temporary_directories_are_private(jail, scratch, directory):
    name = f"{directory}/{scratch.name}-left"
    assert jail.sh([], f"ls -A {directory}; touch {name}") == ""
    assert not os.path.exists(name)
    jail.sh(None, f"touch {name}")
    os.unlink(name)


def test_the_callers_files_are_not_there(jail, data):
    jail.stops(f"open('{data}/file')", "ENOENT")


def test_system_directories_are_read_only(jail):
    code = "print([bool(os.statvfs(d).f_flag & os.ST_RDONLY) for d in ('/', '/usr', '/etc')])"
    assert jail.attempt([], code).startswith("[True, True, True]")
    assert "False" in jail.attempt(None, code)


@pytest.mark.parametrize(
    "change", ["open('{}/file', 'w')", "os.chmod('{}/file', 0o600)", "os.utime('{}/sub')"]
)
def test_ro_and_rw(jail, data, change):
    assert jail.sh(["--ro", "data"], f"cat {data}/file") == "shared"
    jail.stops(change.format(data), "EROFS", ["--ro", data])
    assert jail.attempt(["--rw", data], change.format(data)) == "ok"


def test_writes_reach_the_shared_directory_and_may_move_within_it(jail, data):
    jail.attempt(["--rw", data], f"os.rename('{data}/file', '{data}/sub/file')")
    assert (data / "sub/file").read_text() == "shared"


@pytest.mark.parametrize("reverse", [False, True])
def test_the_innermost_share_counts_in_any_order(jail, data, reverse):
    def options(*pairs):
        return [word for pair in sorted(pairs, reverse=reverse) for word in pair]

    write = f"open('{data}/sub/new', 'w')"
    assert jail.attempt(options(("--rw", data), ("--ro", data / "sub")), write) == "EROFS"
    assert jail.attempt(options(("--ro", data), ("--rw", data)), write) == "EROFS"
    assert jail.attempt(options(("--ro", data), ("--rw", data / "sub")), write) == "ok"


def test_mount(jail, data):
    assert jail.sh(["--mount", "data:/srv/in"], "cat /srv/in/file") == "shared"
    assert jail.sh(["--mount", "data/file:copy"], "cat ./copy") == "shared"
    assert jail.attempt(["--mount", "data:in"], "open('in/file', 'w')") == "EROFS"
    jail.sh(["--mount", "data:in:rw"], "echo new > in/file")
    assert (data / "file").read_text() == "new\n"


def test_a_share_named_by_a_link_appears_under_both_names(jail, data):
    link = data.with_name("link")
    link.symlink_to("data")
    assert jail.sh(["--ro", link], f"cat {link}/file {data}/file") == "sharedshared"
    assert jail.sh(["--ro", link, "--ro", link.parent], f"cat {link}/file") == "shared"


def test_sharing_the_root_keeps_the_private_directories(jail):
    assert jail.sh(["--ro", "/"], "ls -d /var/lib; ls -A /tmp; touch new /tmp/new") == "/var/lib"


def test_a_share_just_below_a_shared_root_is_on_top(jail, data):
    options = ["--ro", "/", "--mount", "data:/var:rw"]
    jail.sh(options, "echo new > /var/file")
    assert (data / "file").read_text() == "new\n"
    assert jail.attempt([*options, "--hide", "data/file"], "open('/var/file')") == "EACCES"


def test_a_link_to_the_policy_stays_protected_when_it_is_shared_too(jail, home, data):
    link = data / "link"
    jail.sh(None, "mkdir real; echo 'timeout = 60' > real/policy; ln -s ../real data/link")
    options, code = ["--rw", data, "--ro", link], f"os.unlink('{link}')"
    assert jail.attempt([*options, "--policy", link / "policy"], code) == "EBUSY"
    assert link.is_symlink()
    assert jail.attempt(options, code) == "ok"


def test_a_mount_within_a_share_named_by_a_link_is_on_top(jail, home, data):
    jail.sh(None, "mkdir other; ln -s data link")
    options = ["--ro", "link", "--ro", "data/sub", "--mount", f"other:{home}/link/sub:rw"]
    jail.sh(options, f"touch {home}/link/sub/new")
    assert (home / "other/new").exists()


def test_a_link_out_of_a_share_leads_nowhere(jail, data):
    (data / "link").symlink_to("../secret")
    jail.stops(f"open('{data}/link')", "ENOENT", ["--rw", data])


def test_a_program_named_by_its_path_is_shared_alone(jail, data):
    program = data / "odd name; $(x)"
    program.write_text('#!/bin/sh\nls "${0%/*}"; echo "$1"\n')
    program.chmod(0o755)
    assert jail.output([], [f"data/{program.name}", "--ro"]) == f"{program.name}\n--ro"


def test_chdir(jail, data):
    assert jail.sh(["--ro", data, "--chdir", "data"], "cat file") == "shared"
    jail.refuses(["--chdir", "data"], "cannot start in", str(data))


def test_environment_is_minimal(jail):
    env = {"TOKEN": "secret", "TERM": "vt100", "KEPT": "a b"}
    assert "TOKEN=secret" in jail.output(None, ["env"], env=env)
    options = ["--env", "KEPT", "--env", "NEW=x=y", "--env", "UNSET"]
    seen = dict(line.split("=", 1) for line in jail.output(options, ["env"], env=env).splitlines())
    assert set(seen) == {"PATH", "HOME", "PWD", "TERM", "LC_ALL", "KEPT", "NEW"}
    assert (seen["KEPT"], seen["NEW"]) == ("a b", "x=y")


@pytest.mark.parametrize("number", [3, 4, 5, 6, 200])
def test_no_descriptor_is_inherited_but_stdio(jail, data, number):
    def listing(options):
        argv = jail.argv(options, ["ls", "/proc/self/fd"])
        return jail.output(None, ["bash", "-c", f'exec {number}<secret "$@"', "-", *argv]).split()

    assert len(listing(None)) == 5
    assert listing([]) == ["0", "1", "2", "3"]


@pytest.mark.root
@pytest.mark.parametrize("options, kept", [(None, True), ([], False)])
def test_no_process_of_the_jail_keeps_an_inherited_descriptor(jail, data, options, kept):
    def is_held():
        links = [f"/proc/{pid}/fd/{fd}" for pid in descendants(shell.pid) for fd in (3, 200)]
        return any(os.path.realpath(link).endswith("/secret") for link in links)

    argv = jail.argv(options, ["sh", "-c", "cat; true"])
    with jail.start(None, ["bash", "-c", 'exec 3<secret 200<secret "$@"', "-", *argv]) as shell:
        print(file=shell.stdin, flush=True)
        assert shell.stdout.readline() == "\n"
        wait_until(lambda: is_held() == kept, "bubblewrap to close its copies")


def test_closed_standard_descriptors_are_not_filled_with_ours(jail):
    argv = jail.argv([], ["readlink", "/proc/self/fd/0", "/proc/self/fd/2"])
    assert jail.output(None, ["sh", "-c", '"$@" <&- 2>&-', "-", *argv]) == "/dev/null\n/dev/null"


def test_standard_files_open_again_only_with_the_access_that_they_have(jail, data):
    with open(data / "file") as file:
        jail.stops("open('/dev/stdin', 'a')", "EROFS", stdin=file)
        assert jail.sh([], "cat /dev/stdin", stdin=file) == "shared"
    with open(data / "file", "a") as file:
        jail.stops("open('/dev/stderr')", "EACCES", stderr=file)
        jail.sh([], "echo more >> /dev/stderr", stderr=file)
    assert (data / "file").read_text() == "sharedmore\n"


def test_a_pipe_on_standard_input_cannot_be_written(jail):
    def next_reader_gets(options):
        code = "os.write(os.open('/dev/stdin', os.O_WRONLY | os.O_NONBLOCK), b'forged ')"
        argv = jail.argv(options, ["sh", "-c", '"$@" >&2', "-", *python(code)])
        return jail.output(None, ["sh", "-c", 'echo first | { "$@"; cat; }', "-", *argv]).split()

    assert "forged" in next_reader_gets(None)
    assert next_reader_gets([]) == ["first"]


def test_a_pipe_on_standard_input_loses_only_what_is_read(jail):
    argv = jail.argv([], ["dd", "bs=1", "count=5000", "of=/dev/null", "status=none"])
    script = 'head -c 3000000 /dev/zero | { "$@"; "$1" jail wc -c; }'
    assert jail.output(None, ["sh", "-c", script, "-", *argv]) == "2995000"


def test_the_way_to_a_read_only_share_cannot_be_renamed(jail, data):
    code = f"os.rename('{data}', '{data}2'); os.rename('{data}2', '{data}')"
    jail.stops(code, "EBUSY", ["--rw", data.parent, "--ro", data / "sub"])
    assert jail.sh(["--rw", data.parent, "--ro", data / "sub"], f"touch {data}/new") == ""


def test_standard_input_that_is_a_way_out_is_refused(jail, data):
    directory = os.open(data, os.O_RDONLY)
    jail.refuses([], "standard input is a directory", stdin=directory)
    os.close(directory)
    for family, kind in (socket.AF_INET, socket.SOCK_DGRAM), (socket.AF_UNIX, socket.SOCK_STREAM):
        with socket.socket(family, kind) as unconnected:
            jail.refuses([], "could be aimed at any address", stdin=unconnected)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(b"line\n")
        assert jail.sh([], "head -n 1", stdin=theirs) == "line"


def test_the_first_process_gives_no_way_to_its_file(jail, home):
    assert jail.attempt([], "os.stat('/proc/1/exe')") == "EACCES"
    assert jail.attempt([], "os.stat('/proc/self/exe')") == "ok"
    (home / "script").write_text("#!/proc/self/exe\n")
    (home / "script").chmod(0o755)
    assert jail.run([], ["./script"]).returncode == 126


@pytest.mark.parametrize("abi", [None, 2], ids=["native", "linux-6.1"])
@pytest.mark.parametrize("call", ["os.truncate({}, 0)", "os.open({}, os.O_TRUNC)"])
def test_an_input_file_cannot_be_truncated(jail, home, data, abi, call):
    confined = with_landlock(jail, home, f"retval={abi}") if abi else jail
    for options, left in ([], "shared"), (None, ""):
        with open(data / "file") as file:
            confined.attempt(options, call.format("'/dev/stdin'"), stdin=file)
        assert (data / "file").read_text() == left


@pytest.mark.parametrize(
    "options, script, named",
    [
        ([], "mkdir out; touch out/report", "/scratch/out/report"),
        ([], "touch .env", "/scratch/.env"),
        (["--chdir", "/tmp"], "touch report", "./report"),
        (["--rw", "data", "--chdir", "data"], "touch ~/report", "/scratch/report"),
        ([], "mkdir -p .cache/a empty; touch .cache/a/b /tmp/c", None),
        (["--rw", "data", "--chdir", "data"], "touch report ~/.toolrc", None),
        (["--mount", "data:/scratch:rw"], "touch report", None),
        (["--mount", "data/file:in/file"], "true", None),
    ],
)
def test_output_that_is_discarded_is_named(jail, data, options, script, named):
    done = jail.run(options, ["sh", "-ec", script])
    assert done.returncode == 0
    if named:
        assert f": {named}\n" in done.stderr
        assert "1 file was lost" in done.stderr
    else:
        assert done.stderr == ""


def test_the_commands_variables_do_not_act_on_bubblewrap(jail):
    """The loader complains once for each program that it starts with this."""
    preload = "LD_PRELOAD=/no/such/library.so"
    assert jail.run(None, ["env", preload, "env", "true"]).stderr.count("library.so") == 2
    assert jail.run(["--env", preload], ["true"]).stderr.count("library.so") == 1


def test_a_variable_is_on_no_command_line(jail):
    def shown(command):
        with jail.start(None, command, env={"TOKEN": "s3cret"}) as process:
            assert process.stdout.readline() == "s3cret\n"
            pids = process.pid, *descendants(process.pid)
            return any(b"s3cret" in Path(f"/proc/{pid}/cmdline").read_bytes() for pid in pids)

    command = ["sh", "-c", 'echo "$TOKEN"; read -r _']
    assert shown(jail.argv(["--env", "TOKEN=s3cret"], command))
    assert not shown(jail.argv(["--env", "TOKEN"], command))
