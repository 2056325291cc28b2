"""Real builds go from no policy to a working one with --learn alone, against loopback mirrors."""

import hashlib
import http.server
import io
import json
import shutil
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from support.process import PATH, PYTHON, run
from support.unprivileged import give

pytestmark = pytest.mark.long

MAX_ROUNDS = 8


def put(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


@contextmanager
def serving(directory):
    """Yields the mirror's URL, and the paths that it has been asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    handler = partial(Handler, directory=directory)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


@pytest.fixture
def mirror(scratch):
    with serving(scratch / "mirror") as served:
        yield scratch / "mirror", *served


@pytest.fixture
def learn(jail, home):
    """Appends what each round prints, and then runs the build under the policy alone."""

    def until_it_works(command, path=PATH):
        put(home / ".ssh/id", "secret")
        policy = put(home / "policy", "")
        give(home)
        more = {"cwd": home / "project", "env": {"HOME": home, "PATH": path}, "timeout": 600}
        assert jail.run([], command, **more).returncode != 0
        for _ in range(MAX_ROUNDS):
            done = jail.run(["--learn", "--policy", policy], command, **more)
            print(done.stdout, done.stderr[-1500:], sep="\n")
            if done.returncode == 0:
                break
            put(policy, policy.read_text() + done.stdout)
        assert done.returncode == 0
        jail.output(["--policy", policy], command, **more)
        peek = f"cat ~/.ssh/id {home}/.ssh/id"
        assert jail.run(["--policy", policy], ["sh", "-c", peek], **more).stdout == ""

    return until_it_works


def test_pip_into_a_virtualenv(learn, home, mirror):
    directory, url, asked = mirror
    with zipfile.ZipFile(
        put(directory / "simple/greet/greet-1-py3-none-any.whl", ""), "w"
    ) as wheel:
        wheel.writestr("greet.py", "def main(): print('hello')")
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "entry_points.txt": "[console_scripts]\ngreet = greet:main\n",
            "RECORD": "",
        }.items():
            wheel.writestr(f"greet-1.dist-info/{name}", text)
    put(home / ".config/pip/pip.conf", f"[global]\nindex-url = {url}/simple\nretries = 0\n")
    put(home / "project/requirements.txt", "greet\n")
    run([PYTHON, "-m", "venv", home / "env"], check=True)
    learn(["pip", "install", "-r", "requirements.txt"], f"{home}/env/bin:{PATH}")
    assert run([home / "env/bin/greet"]).stdout == "hello\n"
    assert any(path.endswith(".whl") for path in asked)


def test_cargo(learn, home, mirror):
    directory, url, asked = mirror
    package = '[package]\nname = "{}"\nversion = "1.0.0"\n'
    crate = put(directory / "crates/greet/1.0.0/download", "")
    with tarfile.open(crate, "w:gz") as archive:
        files = {
            "Cargo.toml": package.format("greet"),
            "src/lib.rs": 'pub const WORD: &str = "hello";',
        }
        for name, text in files.items():
            entry = tarfile.TarInfo(f"greet-1.0.0/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    checksum = hashlib.sha256(crate.read_bytes()).hexdigest()
    entry = {"name": "greet", "vers": "1.0.0", "deps": [], "features": {}, "cksum": checksum}
    put(directory / "index/gr/ee/greet", json.dumps(entry))
    put(directory / "index/config.json", json.dumps({"dl": f"{url}/crates"}))
    put(
        home / ".cargo/config.toml",
        '[net]\nretry = 0\n[source.crates-io]\nreplace-with = "near"\n'
        f'[source.near]\nregistry = "sparse+{url}/index/"\n',
    )
    put(home / "project/Cargo.toml", package.format("app") + '[dependencies]\ngreet = "1"\n')
    put(home / "project/src/main.rs", 'fn main() { println!("{}", greet::WORD); }')
    put(home / ".cargo/registry/index/other/config.json", "{}")
    learn(["cargo", "build"], f"{install_rust(home)}:{PATH}")
    assert run([home / "project/target/debug/app"]).stdout == "hello\n"
    assert "/crates/greet/1.0.0/download" in asked


def install_rust(home):
    """Lays this machine's toolchain out in `home` as rustup does, and returns what PATH needs."""
    rustup = shutil.which("rustup")
    if not rustup:
        pytest.skip("needs rustup, with cargo 1.68 or later")
    where = [rustup, "which", "rustc"]
    toolchain = Path(run(where, env={"HOME": Path.home()}, check=True).stdout.strip()).parents[1]
    copy = home / ".rustup/toolchains" / toolchain.name
    shutil.copytree(toolchain, copy, ignore=shutil.ignore_patterns("share", "libexec"))
    put(home / ".rustup/settings.toml", f'version = "12"\ndefault_toolchain = "{toolchain.name}"\n')
    put(home / ".cargo/bin/rustup", Path(rustup).read_bytes()).chmod(0o755)
    for proxy in "cargo", "rustc":
        (home / ".cargo/bin" / proxy).symlink_to("rustup")
    return home / ".cargo/bin"


def test_maven(learn, home, mirror):
    """Debian keeps its plugins in a Maven repository, which is the mirror."""
    directory, url, asked = mirror
    directory.symlink_to("/usr/share/maven-repo")
    plugins = directory / "org/apache/maven/plugins"
    pins = "".join(
        f"<plugin><artifactId>{plugin.parent.name}</artifactId><version>{plugin.name}</version>"
        "</plugin>"
        for name in ("resources", "compiler")
        for plugin in sorted(plugins.glob(f"maven-{name}-plugin/[0-9]*"))[:1]
    )
    put(
        home / ".m2/settings.xml",
        f"<settings><mirrors><mirror><id>near</id><mirrorOf>*</mirrorOf><url>{url}</url></mirror>"
        "</mirrors></settings>",
    )
    put(
        home / "project/pom.xml",
        "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>app</artifactId>"
        "<version>1</version><properties><maven.compiler.source>8</maven.compiler.source>"
        "<maven.compiler.target>8</maven.compiler.target></properties>"
        f"<build><plugins>{pins}</plugins></build></project>",
    )
    source = 'class App { public static void main(String[] a) { System.out.println("hello"); } }'
    put(home / "project/src/main/java/App.java", source)
    put(home / ".m2/repository/other/other.pom", "")
    learn(["mvn", "--batch-mode", "--quiet", "compile"])
    assert run(["java", "-cp", home / "project/target/classes", "App"]).stdout == "hello\n"
    assert any(path.endswith(".jar") for path in asked)
