"""Connections from a jail. Every listener is the test's own, on a loopback interface."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.etc import Etc
from support.events import events
from support.jail import python
from support.process import STRANGER
from support.servers import free_port


def greeted(address):
    return f"assert create_connection({address}).recv(7) == b'outside'"


def allow(server, host=None):
    host = host or server.address[0]
    return ["--connect", f"[{host}]:{server.port}" if ":" in host else f"{host}:{server.port}"]


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_only_the_listed_port_is_reached(jail, serve, host):
    allowed, denied = serve(host), serve(host)
    assert jail.attempt(allow(allowed), greeted(allowed.address)) == "ok"
    jail.stops(greeted(denied.address), "ECONNREFUSED", allow(allowed))
    jail.stops(greeted(denied.address), "ECONNREFUSED")
    assert denied.peers == 2


@pytest.mark.parametrize(
    "rule, host, reached",
    [
        ("127.0.0.0/30:{port}", "127.0.0.3", True),
        ("127.0.0.0/31:{port}", "127.0.0.3", False),
        ("TCP:127.0.0.3:*", "127.0.0.3", True),
        ("127.0.0.3:{port}-65535", "127.0.0.3", True),
        ("127.0.0.3:1-1023", "127.0.0.3", False),
        ("udp:127.0.0.3:{port}", "127.0.0.3", False),
        ("0.0.0.0/0:*", "127.0.0.3", False),
        ("[::]/0:*", "::1", False),
        ("[::1/128]:*", "::1", True),
        ("localhost:{port}", "127.0.0.1", True),
    ],
)
def test_rules(jail, serve, rule, host, reached):
    server = serve(host)
    result = jail.attempt(["--connect", rule.format(port=server.port)], greeted(server.address))
    assert result == ("ok" if reached else "ECONNREFUSED")


@pytest.mark.root
@pytest.mark.parametrize(
    "version, rule, reached",
    [
        (4, "198.51.100.0/29", True),
        (4, "198.51.100.0/30", False),
        (4, "0.0.0.0/0", True),
        (4, "[::]/0", False),
        (6, "[2001:db8::]/125", True),
        (6, "[2001:db8::]/126", False),
        (6, "0.0.0.0/0", False),
    ],
)
def test_rules_for_other_machines(jail, far, serve, version, rule, reached):
    code = greeted(serve(far[version]).address)
    jail.stops(code, "ok" if reached else "EACCES", ["--connect", f"{rule}:*"])


@pytest.mark.parametrize("spelling", ["::ffff:127.0.0.1", "0.0.0.0", "::ffff:0.0.0.0"])
def test_other_spellings_of_an_address_are_judged_alike(jail, serve, spelling):
    server = serve()
    code = greeted((spelling, server.port))
    assert jail.attempt(allow(server), code) == "ok"
    jail.stops(code, "ECONNREFUSED", ["--connect", "0.0.0.0/0:*", "--connect", "[::]/0:*"])


@pytest.mark.root
def test_a_name_keeps_the_address_that_it_had_at_launch(jail, far, serve, scratch):
    server = serve(far[4])
    etc = Etc(scratch)
    etc.write("hosts", f"{far[4]} service.test\n")
    as_user = etc.options(STRANGER) | {"user": None, "group": None, "extra_groups": None}
    command = python(f"print(); input(); {greeted(('service.test', server.port))}")
    with jail.start(allow(server, "service.test"), command, **as_user) as process:
        process.stdout.readline()
        etc.write("hosts", "127.0.0.9 service.test\n")
        assert process.communicate("\n") == ("ok\n", "")


@pytest.mark.root
@pytest.mark.parametrize("options", [[], ["--connect", "127.0.0.1:1"]], ids=["closed", "open"])
@pytest.mark.parametrize("blocking", [True, False])
def test_a_denial_is_logged(jail, far, serve, options, blocking):
    for server in serve(), serve(far[4]):
        code = f"s = socket(); s.setblocking({blocking}); s.connect({server.address})"
        (event,) = events(jail.run(options, python(code)).stderr)
        assert event["executable"].startswith("/usr/bin/python3")
        assert event["address"] == "{}:{}".format(*server.address)
        fields = "guard", "event", "action", "protocol", "uid"
        assert [event[key] for key in fields] == ["jail", "connect", "deny", "tcp", str(STRANGER)]


@pytest.mark.root
def test_a_name_resolves_for_a_fixed_family(jail, far):
    command = ["getent", "ahostsv4", "localhost"]
    assert jail.output(["--connect", "localhost:9"], command).startswith("127.0.0.1")


def test_log_file_and_rate_limit(jail, serve, home):
    server = serve()
    code = f"[socket().connect_ex(('127.0.0.2', 1)) for _ in range(100)]; {greeted(server.address)}"
    assert jail.run([*allow(server), "--log", home / "log"], python(code)).stderr == ""
    log = (home / "log").read_text()
    dropped = sum(int(event.get("dropped", 0)) for event in events(log))
    assert dropped > 0
    assert len(events(log, event="connect")) + dropped == 100


@pytest.mark.parametrize("blocking", [True, False])
@pytest.mark.parametrize("inheritable", [True, False])
def test_the_socket_keeps_its_modes_and_options(jail, serve, blocking, inheritable):
    server = serve()
    code = f"""
        import select
        s = socket()
        s.setblocking({blocking}), s.set_inheritable({inheritable})
        options = [(SOL_SOCKET, SO_KEEPALIVE, 1), (SOL_TCP, TCP_NODELAY, 1), (SOL_IP, IP_TOS, 16),
                   (SOL_SOCKET, SO_RCVBUF, 20000), (SOL_TCP, TCP_KEEPIDLE, 33)]
        [s.setsockopt(*option) for option in options]
        result = s.connect_ex({server.address})
        select.select([s], [], [])
        print(result, os.get_blocking(s.fileno()), s.get_inheritable(), s.getpeername(), s.recv(7),
              [s.getsockopt(*option[:2]) for option in options])
    """
    assert jail.attempt(allow(server), code) == jail.attempt(None, code)


def test_a_refusal_outside_is_passed_on(jail):
    port = free_port()
    done = jail.run(["--connect", f"127.0.0.1:{port}"], python(greeted(("127.0.0.1", port))))
    assert (done.stdout, done.stderr) == ("ECONNREFUSED\n", "")


def test_a_slow_connect_holds_nothing_up_and_can_be_interrupted(jail, serve):
    server = serve()
    with socket.create_server(("127.0.0.1", 0), backlog=0) as full:
        address = full.getsockname()
        code = f"""
            def raw_connect(s):
                to = struct.pack("=H", AF_INET) + struct.pack("!HI8x", {address[1]}, 0x7F000001)
                libc.connect(s.fileno(), to, 16)
                return errno.errorcode[ctypes.get_errno()]
            threading.Thread(target=socket().connect, args=[{address}], daemon=True).start()
            limited = socket()
            limited.setsockopt(SOL_SOCKET, SO_SNDTIMEO, struct.pack("ll", 0, 50000))
            print(raw_connect(limited))
            {greeted(server.address)}
            signal.signal(signal.SIGALRM, lambda *_: None)
            signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
            print(raw_connect(socket()))
            signal.setitimer(signal.ITIMER_REAL, 0)
        """
        with socket.create_connection(address):
            for options in None, ["--connect", "127.0.0.1:*"]:
                assert jail.attempt(options, code).split() == ["EINPROGRESS", "EINTR", "ok"]


@pytest.mark.parametrize(
    "misuse, error",
    [
        ("s.connect({denied})", "EACCES"),
        ("s.sendto(b'x', MSG_FASTOPEN, {denied})", "ENOTSUP"),
        ("s.sendmsg([b'x'], [], MSG_FASTOPEN, {denied})", "ENOTSUP"),
        ("s.setsockopt(SOL_TCP, 30, 1)", "ENOPROTOOPT"),
        ("s.setsockopt(SOL_IP, IP_OPTIONS, b'')", "ENOPROTOOPT"),
        ("s.bind(('127.0.0.1', 0))", "EINVAL"),
    ],
    ids=["connect", "sendto", "sendmsg", "fastopen-connect", "source-route", "bind"],
)
def test_an_outside_socket_cannot_be_aimed_elsewhere(jail, serve, misuse, error):
    allowed, denied = serve(), serve()
    code = f"""
        s = create_connection({allowed.address})
        check(libc.connect(s.fileno(), bytes(16), 16))
        {misuse.format(denied=denied.address)}
    """
    jail.stops(code, error, allow(allowed))


def test_a_socket_cannot_be_made_another_kind(jail):
    code = "socket().setsockopt(SOL_TCP, 31, b'none')"
    assert (jail.attempt(None, code), jail.attempt([], code)) == ("ENOENT", "ENOPROTOOPT")


def test_a_tcp_socket_on_standard_input_cannot_be_aimed_elsewhere(jail, serve):
    first, denied = serve(), serve()
    code = f"check(libc.connect(0, bytes(16), 16)); socket(fileno=0).connect({denied.address})"
    with socket.create_connection(first.address) as connection:
        jail.stops(code, "EACCES", stdin=connection)


@pytest.fixture
def echo():
    """Makes UDP servers that answer each datagram with its upper case."""
    made = []

    def answer(server):
        while (received := server.recvfrom(65535))[0]:
            server.sendto(received[0].upper(), received[1])

    def make(host):
        server = socket.socket(
            socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM
        )
        server.bind((host, 0))
        made.append((server, threading.Thread(target=answer, args=[server])))
        made[-1][1].start()
        return server

    yield make
    for server, thread in made:
        server.sendto(b"", server.getsockname())
        thread.join()
        server.close()


@pytest.mark.root
@pytest.mark.parametrize("host", ["127.0.0.1", "::1", 4, 6])
def test_connected_udp(jail, far, echo, host):
    server = echo(far.get(host, host))
    address = server.getsockname()
    code = f"""
        for turn in range(300):
            s = socket({int(server.family)}, SOCK_DGRAM)
            s.settimeout(30), s.connect({address})
            s.send(b"a" * 5000)
            assert s.recvfrom(9999) == (b"A" * 5000, {address}) and s.getpeername() == {address}
    """
    assert jail.attempt(["--connect", f"udp:[{address[0]}]:{address[1]}"], code) == "ok"
    jail.stops(code, "EACCES" if host in far else "ECONNREFUSED", ["--connect", "udp:127.0.0.9:*"])


@pytest.mark.root
def test_the_first_datagram_is_not_lost_on_a_busy_machine(jail, far, echo):
    address = echo(far[6]).getsockname()
    code = f"s = socket(AF_INET6, SOCK_DGRAM); s.connect({address}); s.send(b'a'); s.recv(1)"
    options = ["--connect", f"udp:[{address[0]}]:{address[1]}"]
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: jail.attempt(options, code, timeout=30), range(60))) == {"ok"}


@pytest.mark.parametrize("jailed", [False, True])
def test_unconnected_udp_stays_inside(jail, jailed):
    with (
        socket.socket(type=socket.SOCK_DGRAM) as listed,
        socket.socket(type=socket.SOCK_DGRAM) as other,
    ):
        listed.bind(("127.0.0.1", 0)), other.bind(("127.0.0.1", 0))
        code = f"""
            s = socket(type=SOCK_DGRAM)
            s.connect({listed.getsockname()})
            socket(type=SOCK_DGRAM).sendto(b"unconnected", {listed.getsockname()})
            s.sendto(b"aimed", {other.getsockname()})
            s.send(b"connected")
            input()
        """
        options = ["--connect", f"udp:127.0.0.1:{listed.getsockname()[1]}"] if jailed else None
        with jail.start(options, python(code)):
            received = list(iter(lambda: listed.recv(99), b"connected"))
            other.sendto(b"end", other.getsockname())
            received += iter(lambda: other.recv(99), b"end")
    assert received == ([] if jailed else [b"unconnected", b"aimed"])


def test_unix_sockets(jail, serve, home):
    for name in "listed", "other":
        serve(home / name)
        (home / name).chmod(0o777)
    abstract = serve(f"\0{home}").address

    def code(address):
        return f"s = socket(AF_UNIX); s.connect({str(address)!r}); assert s.recv(7) == b'outside'"

    listed = ["--unix", home / "listed"]
    assert jail.attempt(listed, code(home / "listed")) == "ok"
    assert jail.attempt(["--unix", home], code(home / "other")) == "ok"
    jail.stops(code(home / "other"), "ENOENT", listed)
    jail.stops(code(abstract), "ECONNREFUSED", listed)
    for share in "--ro", "--rw":
        done = jail.run([*listed, share, home], python(code(home / "other")))
        assert done.stdout == "EACCES\n" or (done.returncode == 125 and "ABI 9" in done.stderr)
