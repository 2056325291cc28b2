"""Real programs in a jail."""

import urllib.request

import pytest

from support.events import events
from support.jail import python
from support.process import PYTHON
from support.servers import free_port
from support.unprivileged import give

PAGE = b"HTTP/1.0 200 OK\r\nContent-Length: 7\r\n\r\noutside"
NETWORKS = pytest.mark.parametrize(
    "options", [[], ["--connect", "127.0.0.1:1"]], ids=["closed", "supervised"]
)

JAVA = """
import java.net.*;
import java.util.concurrent.*;
import java.util.stream.*;

class Threads {
    public static void main(String[] arguments) throws Exception {
        var loopback = InetAddress.getByName("127.0.0.1");
        var server = new ServerSocket(0, 50, loopback);
        var pool = Executors.newFixedThreadPool(8);
        IntStream.rangeClosed(1, 16).forEach(n -> pool.submit(() -> {
            try (var outside = new Socket(loopback, Integer.parseInt(arguments[0]));
                 var inside = new Socket(loopback, server.getLocalPort())) {
                inside.getOutputStream().write(n + outside.getInputStream().read() - 'o');
            }
            return n;
        }));
        int sum = 0;
        server.setSoTimeout(60000);
        for (int n = 0; n < 16; n++)
            sum += server.accept().getInputStream().read();
        pool.shutdown();
        System.out.println(sum);
    }
}
"""


def test_configure_and_make(jail, home):
    (home / "configure.ac").write_text(
        "AC_INIT([hello], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n"
        "AC_CHECK_FUNCS([fork])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"
    )
    (home / "Makefile.am").write_text("bin_PROGRAMS = hello\n")
    (home / "hello.c").write_text("int main(void) { return 41 + HAVE_FORK; }\n")
    jail.sh(["--rw", give(home), "--chdir", home], "autoreconf -i; ./configure; make -j2")
    assert jail.run(None, ["./hello"]).returncode == 42


def test_threaded_java(jail, home, serve):
    server = serve()
    (home / "Threads.java").write_text(JAVA)
    options = ["--mount", "Threads.java:Threads.java", "--connect", f"127.0.0.1:{server.port}"]
    assert jail.output(options, ["/usr/bin/java", "Threads.java", server.port]) == "136"


@NETWORKS
@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_python_multiprocessing(jail, options, method):
    code = f"""
        import multiprocessing
        context = multiprocessing.get_context({method!r})
        with context.Pool(3) as pool, context.Manager() as manager:
            print(sum(manager.list(pool.map(abs, range(-10, 0)))))
    """
    assert jail.attempt(options, code) == "55\nok"


def test_curl(jail, serve):
    allowed, denied = serve(reply=PAGE), serve(reply=PAGE)
    options = ["--connect", f"localhost:{allowed.port}"]
    assert jail.output(options, ["curl", "-sS", f"http://localhost:{allowed.port}/"]) == "outside"
    other = ["curl", "-sS", f"http://127.0.0.1:{denied.port}/"]
    assert jail.output(None, other) == "outside"
    done = jail.run(options, other)
    assert done.returncode == 7
    assert events(done.stderr, executable="/usr/bin/curl", address=f"127.0.0.1:{denied.port}")


def test_asyncio(jail, serve):
    server = serve()
    code = f"""
        import asyncio
        async def visit():
            reader, writer = await asyncio.open_connection(*{server.address})
            return await reader.read()
        async def main():
            print(set(await asyncio.gather(*(visit() for _ in range(200)))))
        asyncio.run(main())
    """
    assert jail.attempt(["--connect", f"127.0.0.1:{server.port}"], code) == "{b'outside'}\nok"


@pytest.mark.parametrize("peers", [[], ["--accept", "127.0.0.1"]], ids=["any", "filtered"])
def test_a_web_server(jail, home, peers):
    port = free_port()
    (home / "page").write_text("inside")
    options = ["--listen", f"127.0.0.1:{port}", *peers, "--mount", f"{home}:/scratch"]
    with jail.start(options, [PYTHON, "-um", "http.server", "-b", "127.0.0.1", port]) as server:
        assert "Serving HTTP" in server.stdout.readline()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(20):
            assert opener.open(f"http://127.0.0.1:{port}/page").read() == b"inside"


@pytest.mark.parametrize("guarded", [False, True])
def test_hardshim_run(jail, tree, guarded):
    race = python("""
        open("target", "w"), os.path.exists("/tmp/name")
        libc.syscall(88, b"/scratch/target", b"/tmp/name")
        open("/tmp/name", "w")
    """)
    prefix = [tree / "hardshim/hardshim", "run", "--"] * guarded
    assert jail.output(["--ro", tree], prefix + race) == ("EEXIST" if guarded else "ok")
