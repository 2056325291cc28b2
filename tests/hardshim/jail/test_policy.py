"""Policy files, bad options, and kernels that lack something."""

import os

import pytest

from support.jail import OlderKernel, python, with_landlock
from support.process import PYTHON

SPELLINGS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "untidy": lambda text: text.replace("connect = ", "\n  CONNECT\t=").replace("\n", "  \n")[:-1],
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_flag_has_a_key(jail, serve, home, spelling):
    server, local = serve(), serve(home / "socket")
    for name in "socket", "in put", "out":
        (home / name).mkdir(exist_ok=True) if name != "socket" else None
        (home / name).chmod(0o777)
    (home / "etc").mkdir(0o755)
    text = f"""# A comment
        ro = "../in put"
        rw = ~/out  # another
        mount = ../out:/again
        connect = 127.0.0.1:{server.port}
        listen = 127.0.0.1:1
        accept = 127.0.0.0/8
        unix = {home}/socket
        env = NAME=Value
        chdir = ../out
        log = stderr
    """
    (home / "etc/policy").write_bytes(SPELLINGS[spelling](text).encode())
    code = f"""
        open(os.environ["NAME"], "w"), os.stat("../in put"), os.stat("/again/Value")
        create_connection({server.address}), socket(AF_UNIX).connect("{local.address}")
    """
    assert jail.attempt(["--policy", "etc/policy"], code, env={"HOME": home}) == "ok"
    assert (home / "out/Value").exists()


def test_sections_flags_and_pipes(jail):
    policy = f"""
        env = A=top
        env = B=top
        env = C=top
        [{os.path.realpath(PYTHON)[:-2]}*]
        env = B=python
        env = C=python
        [/usr/bin/other]
        env = A=other
        ro = /no/such/path
    """
    argv = jail.argv(
        ["--env", "C=flag", "--policy", "/dev/stdin"], python("print(*map(os.getenv, 'ABC'))")
    )
    output = jail.output(None, ["sh", "-c", 'echo "$0" | "$@"', policy, *argv])
    assert output == "top python flag\nok"


@pytest.mark.parametrize(
    "line, cause",
    [
        ("conect = 127.0.0.1:80", "no such key"),
        ("connect 127.0.0.1:80", "expected key = value"),
        ("connect =", "empty"),
        ("ro = /no/such/path", "No such file"),
        ("ro = \x1b[2J", r"\x1b[2J"),
        ("[network]", "a program's path"),
        ("[/usr/bin/other", "expected [section]"),
        ("ro = /" + "x" * 9000, "too long"),
    ],
    ids=lambda text: text[:20],
)
def test_an_error_names_the_line_and_nothing_runs(jail, home, line, cause):
    (home / "policy").write_text(f"ro = /usr\n\n{line}\n")
    jail.refuses(["--policy", "policy"], "policy, line 3: ", cause)


def test_a_section_for_another_program_is_checked_too(jail, home):
    (home / "policy").write_text("[/usr/bin/other]\nconnect = nonsense\n")
    jail.refuses(["--policy", "policy"], "line 2", "ADDRESS:PORT")


def test_files_that_are_no_policy(jail, home):
    (home / "wide").write_text("ro = /usr\n", encoding="utf-16")
    (home / "large").write_text("#\n" * 40_000)
    for name, cause in [
        ("wide", "UTF-8"),
        ("large", "64 KiB"),
        ("missing", "No such file"),
        (".", "Is a directory"),
        ("/dev/zero", "NUL"),
    ]:
        jail.refuses(["--policy", name], cause)


@pytest.mark.parametrize(
    "option, value, cause",
    [
        ("--connect", "127.0.0.1", "ADDRESS:PORT"),
        ("--connect", "[::1]", "ADDRESS:PORT"),
        ("--connect", "::1:80", "brackets"),
        ("--connect", ":80", "expected an IP address"),
        ("--connect", "127.1:80", "expected an IP address"),
        ("--connect", "010.0.0.1:80", "expected an IP address"),
        ("--connect", "127.0.0.256:80", "expected an IP address"),
        ("--connect", "a\nb:80", "expected an IP address"),
        ("--connect", "127.0.0.1/33:80", "from 0 to 32"),
        ("--connect", "127.0.0.1/:80", "from 0 to 32"),
        ("--connect", "localhost/8:80", "before the /"),
        *(("--connect", f"127.0.0.1:{p}", "port") for p in ("0", "65536", "9-8", "-1", "", "1-")),
        ("--listen", "udp:127.0.0.1:80", "only TCP"),
        ("--listen", "127.0.0.0/8:80", "not a range"),
        ("--accept", "127.0.0.1", "--listen"),
        ("--mount", "/usr", "SOURCE:DESTINATION"),
        ("--mount", "/usr:/proc/1", "cannot be replaced"),
        ("--rw", "/proc/self", "cannot be shared"),
        ("--unix", "/etc/passwd", "expected a UNIX socket"),
        ("--unix", "@name", "abstract"),
        ("--env", "=x", "NAME=VALUE"),
        ("--log", "file", "absolute"),
        ("--nonsense", "x", "--help"),
    ],
)
def test_bad_options(jail, option, value, cause):
    jail.refuses([option, value], cause)


@pytest.mark.root
def test_a_name_that_does_not_resolve(jail, far):
    jail.refuses(["--connect", "nowhere.invalid:80"], "nowhere.invalid", "cannot be resolved")


@pytest.mark.parametrize(
    "answer, options, cause",
    [
        ("error=ENOSYS", [], "no Landlock"),
        ("error=EOPNOTSUPP", [], "lsm="),
        ("retval=1", [], "only ABI 1"),
        ("retval=3", ["--connect", "127.0.0.1:80"], "--connect needs the TCP rules"),
        ("retval=3", ["--listen", "127.0.0.1:80"], "Landlock ABI 4"),
    ],
)
def test_a_missing_feature_is_named(jail, home, answer, options, cause):
    with_landlock(jail, home, answer).refuses(options, cause)


def test_what_old_kernels_can_enforce_runs(jail, home, serve):
    allowed, denied = serve(), serve()
    code = f"print(*(socket().connect_ex(to) == 0 for to in [{allowed.address}, {denied.address}]))"
    assert with_landlock(jail, home, "retval=2").attempt(["--rw", home], code) == "False False\nok"
    options = ["--connect", f"127.0.0.1:{allowed.port}"]
    assert with_landlock(jail, home, "retval=4").attempt(options, code) == "True False\nok"


def test_a_thread_is_served_without_pidfds_for_threads(jail, home, serve):
    server = serve()
    old = OlderKernel(jail, home, "-f", "--inject=pidfd_open:error=EINVAL:when=2")
    code = f"""
        first = socket()
        first.setblocking(False), first.connect_ex({server.address})
        thread = threading.Thread(target=lambda: print(socket().connect_ex({server.address})))
        thread.start(), thread.join()
    """
    assert old.attempt(["--connect", f"127.0.0.1:{server.port}"], code) == "0\nok"


def test_a_shared_socket_is_refused_where_it_would_be_reachable(jail, home, serve):
    serve(home / "socket")
    old = with_landlock(jail, home, "retval=8")
    old.refuses(["--ro", home], str(home / "socket"), "ABI 9")
    assert old.sh(["--ro", home, "--unix", home / "socket"], "echo ran") == "ran"


def test_no_access_to_the_programs_sockets(jail, home):
    old = OlderKernel(jail, home, "--inject=pidfd_getfd:error=EPERM")
    old.refuses(["--connect", "127.0.0.1:80"], "pidfd_getfd")


def test_no_user_namespaces(jail, tree):
    """A jail has none to give."""
    inner = [tree / "hardshim/hardshim", "jail", "echo", "ran"]
    done = jail.run(["--ro", tree], inner)
    assert (done.returncode, done.stdout) == (125, "")
    assert "user namespaces" in done.stderr
    assert "Ubuntu" in done.stderr


def test_no_bubblewrap(jail):
    jail.refuses([], "install bubblewrap", env={"PATH": "/nonexistent"})


def test_a_mount_that_bubblewrap_cannot_make(jail, home):
    jail.refuses(["--mount", f"{home}:/usr/no-such-place"], "no-such-place", "could not be set up")
