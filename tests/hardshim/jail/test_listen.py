"""Servers in a jail."""

import socket
from contextlib import contextmanager

import pytest

from support.events import events
from support.jail import python
from support.process import run
from support.servers import free_port

SERVER = """
    import select
    s = socket(AF_INET6 if ":" in {host!r} else AF_INET)
    s.bind(({host!r}, {port}))
    s.listen()
    s.setblocking({blocking})
    print("ready")
    while True:
        {blocking} or select.select([s], [], [])
        try:
            connection, peer = s.accept()
        except BlockingIOError:
            continue
        print(peer[0])
        assert connection.getpeername() == peer and not connection.get_inheritable()
        connection.sendall(b"inside")
        connection.close()
"""


@contextmanager
def serving(jail, options, host, port, blocking=True):
    with jail.start(
        options, python(SERVER.format(host=host, port=port, blocking=blocking))
    ) as server:
        assert server.stdout.readline() == "ready\n"
        yield server


def visit(host, port, source=None):
    try:
        with socket.create_connection(
            (host, port), source_address=source and (source, 0)
        ) as client:
            return client.recv(9).decode()
    except (ConnectionRefusedError, ConnectionResetError) as error:
        return type(error)


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_only_a_listed_port_is_open(jail, host):
    port = free_port()
    with serving(jail, ["--listen", f"[{host}]:{port}"], host, port):
        assert visit(host, port) == "inside"
    port = free_port()
    for options in [], ["--listen", f"[{host}]:1"], ["--listen", f"127.0.0.2:{port}"]:
        with serving(jail, options, host, port):
            assert visit(host, port) is ConnectionRefusedError
    with serving(jail, None, host, port):
        assert visit(host, port) == "inside"


@pytest.mark.root
@pytest.mark.parametrize(
    "listed, asked, open_at",
    [
        (None, "::", {"127.0.0.1", "::1", "198.51.100.7", "2001:db8::7"}),
        (["127.0.0.1"], "0.0.0.0", {"127.0.0.1"}),
        (["127.0.0.1"], "::", {"127.0.0.1"}),
        (["[::1]"], "::", {"::1"}),
        (["[::1]"], "0.0.0.0", set()),
        (["[::]"], "::", {"::1", "2001:db8::7"}),
        (["0.0.0.0"], "::", {"127.0.0.1", "198.51.100.7"}),
        (["0.0.0.0"], "198.51.100.7", {"198.51.100.7"}),
        (["0.0.0.0", "[::]"], "::", {"127.0.0.1", "::1", "198.51.100.7", "2001:db8::7"}),
    ],
)
def test_a_wildcard_gets_no_more_than_is_listed(jail, far, listed, asked, open_at):
    options = listed and [f"--listen={host}:8080" for host in listed]
    with serving(jail, options, asked, 8080):
        hosts = "127.0.0.1", "::1", *far.values()
        assert {host for host in hosts if visit(host, 8080) == "inside"} == open_at


@pytest.mark.root
@pytest.mark.parametrize("options, listening", [(None, 1), (["--listen", "127.0.0.1:8080"], 0)])
def test_listen_on_an_unbound_socket_stays_inside(jail, far, options, listening):
    with jail.start(options, python("s = socket(); s.listen(); print(); input()")) as process:
        process.stdout.readline()
        assert len(run(["ss", "-Hltn"]).stdout.splitlines()) == listening


@pytest.mark.root
def test_an_outside_socket_with_no_listed_address_cannot_listen(jail, far):
    with socket.socket() as first, socket.socket() as second:
        assert jail.attempt(None, "check(libc.listen(0, 1))", stdin=first) == "ok"
        done = jail.run([], python("check(libc.listen(0, 1))"), stdin=second)
    assert done.stdout == "EACCES\n"
    assert events(done.stderr, event="listen")


def test_a_port_that_is_taken_is_neither_bound_nor_reached(jail, serve):
    taken = serve()
    options = ["--listen", f"127.0.0.1:{taken.port}"]
    assert jail.attempt(options, f"create_server({taken.address})") == "EADDRINUSE"
    jail.stops(f"create_connection({taken.address})", "ECONNREFUSED", options)


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_a_jail_reaches_its_own_port_only_while_it_listens(jail, host):
    address, family = (host, free_port()), socket.AF_INET6 if ":" in host else socket.AF_INET
    code = f"""
        with create_server({address}, family={int(family)}) as s:
            create_connection({address}).close()
            print(s.accept()[1][0])
        print(), input()
        create_connection({address})
    """
    listed = ["--listen", "[{}]:{}".format(*address)]
    for options, result in (None, "ok\n"), (listed, "ECONNREFUSED\n"):
        with jail.start(options, python(code)) as process:
            assert [process.stdout.readline() for _ in range(2)] == [f"{host}\n", "\n"]
            with socket.create_server(address, family=family):
                assert process.communicate("\n")[0] == result


@pytest.mark.root
def test_listening_on_the_wildcard_opens_no_way_to_other_machines(jail, far):
    code = "s = create_server(('0.0.0.0', 8080)); create_connection(('{}', 8080))"
    assert jail.attempt(["--listen", "0.0.0.0:8080"], code.format("127.0.0.1")) == "ok"
    jail.stops(code.format(far[4]), "EACCES", ["--listen", "0.0.0.0:8080"])


def test_a_closed_port_can_be_bound_again_at_once(jail):
    port = free_port()
    code = f"[create_server(('127.0.0.1', {port})).close() for _ in range(500)]"
    assert jail.attempt(["--listen", f"127.0.0.1:{port}"], code) == "ok"


@pytest.mark.parametrize("blocking", [True, False])
@pytest.mark.parametrize("host", ["127.0.0.1", "::ffff:127.0.0.1"])
@pytest.mark.parametrize("filtered", [False, True])
def test_accept_filters_peers_before_the_program_sees_them(jail, host, blocking, filtered):
    port = free_port()
    options = ["--listen", f"127.0.0.1:{port}", *(["--accept", "127.0.0.4/30"] * filtered)]
    with serving(jail, options, host, port, blocking) as server:
        first = visit("127.0.0.1", port, "127.0.0.8")
        assert visit("127.0.0.1", port, "127.0.0.7") == "inside"
        server.terminate()
        seen, log = server.communicate()
    assert first == (ConnectionResetError if filtered else "inside")
    assert ("127.0.0.8" in seen, "127.0.0.7" in seen) == (not filtered, True)
    assert [e["address"][:10] for e in events(log, event="accept")] == ["127.0.0.8:"] * filtered


def test_no_connection_is_lost_to_signals(jail):
    port, count = free_port(), 2000
    code = f"""
        s = create_server(("127.0.0.1", {port}))
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.0003, 0.0003)
        print("ready")
        for _ in range({count}):
            s.accept()[0].sendall(b"inside")
        signal.setitimer(signal.ITIMER_REAL, 0)
    """
    with jail.start(["--listen", f"127.0.0.1:{port}", "--accept", "127.0.0.1"], python(code)) as p:
        p.stdout.readline()
        assert {visit("127.0.0.1", port) for _ in range(count)} == {"inside"}
        assert p.stdout.read() == "ok\n"


@pytest.mark.parametrize("is_outside", [False, True])
def test_many_threads_wait_in_accept_and_connect(jail, is_outside):
    port = free_port()
    code = f"""
        server = create_server(("127.0.0.1", {port}), backlog=200)
        replies = []
        def serve():
            server.accept()[0].sendall(b"x")
        def ask():
            client = create_connection(("127.0.0.1", {port}))
            replies.append((client.recv(1), os.get_blocking(client.fileno())))
        threads = [threading.Thread(target=work) for work in [serve] * 100 + [ask] * 100]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        assert replies == [(b"x", True)] * 100
    """
    options = ["--listen", f"127.0.0.1:{port if is_outside else 1}", "--accept", "127.0.0.1"]
    assert jail.attempt(options, code) == "ok"


def test_a_filtered_accept_keeps_its_timeout(jail):
    port = free_port()
    code = f"""
        server = create_server(("127.0.0.1", {port}))
        server.setsockopt(SOL_SOCKET, SO_RCVTIMEO, struct.pack("ll", 0, 50000))
        check(libc.accept(server.fileno(), None, None))
    """
    for options in None, ["--listen", f"127.0.0.1:{port}", "--accept", "127.0.0.1"]:
        assert jail.attempt(options, code) == "EAGAIN"
