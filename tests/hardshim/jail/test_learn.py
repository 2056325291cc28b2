"""--learn prints the policy lines for what the command was denied."""

import pytest

from support.jail import python
from support.process import PATH
from support.unprivileged import give


def put(path, text="text"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def learn(jail, home):
    def lines(command, options=(), **more):
        give(home)
        command = ["sh", "-c", command] if isinstance(command, str) else command
        done = jail.run(["--learn", *options], command, **{"env": {"HOME": home}} | more)
        return done.stdout.splitlines()

    return lines


def test_it_stays_confined_and_the_lines_work(jail, home, serve):
    server, file = serve(), put(home / "my data #1/file")
    (home / "out").mkdir()
    give(home)
    script = f"""cat '{file}' {home}/absent; echo made >{home}/out/new
        bash -c 'cat </dev/tcp/127.0.0.1/{server.port}'"""
    done = jail.run(["--learn"], ["sh", "-c", script])
    assert (done.returncode, server.peers, list((home / "out").iterdir())) == (1, 0, [])
    assert done.stdout.splitlines() == [
        f'ro = "{file}"',
        f"rw = {home}/out",
        f"connect = 127.0.0.1:{server.port}",
    ]
    put(home / "policy", done.stdout)
    again = jail.run(["--learn", "--policy", "policy"], ["sh", "-c", script])
    assert (again.returncode, again.stdout, (home / "out/new").exists()) == (0, "", True)
    assert again.stderr.startswith("text")
    assert again.stderr.endswith("outside")


@pytest.mark.parametrize(
    "change", ["touch new", "mkdir new", "rm old", "mv old new", "ln -s a new", "ln old new"]
)
def test_a_change_under_a_read_only_share(learn, home, change):
    put(home / "top/in/old")
    assert learn(f"cd {home}/top/in; {change}", ["--ro", "top"]) == [f"rw = {home}/top/in"]


def test_a_read_only_line_that_is_in_the_way(learn, home):
    file = put(home / "file")
    comment, line = learn(f"echo >{file}", ["--ro", "file"])
    assert ("remove" in comment, line) == (True, f"rw = {file}")


def test_the_jails_home_stands_for_the_callers(learn, home):
    for name in ".tool/settings", ".tool/credentials.toml", "work/Makefile", "work/.env":
        put(home / name)
    settings = [f"mount = {home}/.tool/settings:/scratch/.tool/settings:ro"]
    assert learn("cat ~/.tool/settings") == learn("[ -d ~/.tool ]") == settings
    assert learn(f"ls {home}/.tool; cat {home}/.tool/settings") == [f"ro = {home}/.tool/settings"]
    assert learn(f"ls {home}/work") == [f"ro = {home}/work", f"hide = {home}/work/.env"]
    assert learn("cat Makefile", cwd=home / "work") == ["project = yes", f"hide = {home}/work/.env"]


def test_what_it_does_without_is_not_offered(learn, home):
    put(home / ".cache/tool/old")
    script = "[ -d .cache/tool ] || mkdir -p .cache/tool; touch .cache/tool/new"
    assert learn(f"{script}; cat /proc/self/exe /dev/stdin /sys/kernel/* >/dev/null") == []


def test_the_command_itself_is_learnt(learn, home):
    put(home / "tools/tool", "#!/bin/sh\n").chmod(0o755)
    assert learn(["tool"], env={"PATH": f"{home}/tools:{PATH}"}) == [f"ro = {home}/tools/tool"]


def test_a_link_that_leaves_the_share(learn, home):
    target = put(home / "far/file")
    (home / "near").mkdir()
    (home / "near/link").symlink_to(target)
    assert learn(f"ls -l {home}/near", ["--ro", "near"]) == []
    assert learn(f"cat {home}/near/link", ["--ro", "near"]) == [f"ro = {target}"]
    assert learn(f"echo >{home}/near/link", ["--ro", "near"]) == [f"rw = {target}"]
    assert learn(f"cat {home}/near/link")[0] == f"# The next line leads to {target}"


@pytest.mark.parametrize(
    "script, cause",
    [
        ("cat ~/.ssh/key", "secrets"),
        ("cat {}/x/../.ssh/key", "secrets"),
        ("cat {}/innocent", "secrets"),
        ("ls {}", "too much"),
        ("ls ~/.config", "too much"),
        ("echo >>{}/.bashrc", "run code outside"),
        ("echo >>{}/.zshenv", "run code outside"),
        ("echo >{}/bin/new", "run code outside"),
        ("cat '{}/a\nrw = /'*", "cannot name"),
    ],
)
def test_what_looks_like_theft_is_commented_out(learn, home, script, cause):
    for name in ".ssh/key", ".config/x", ".bashrc", ".zshenv", "bin/old", "a\nrw = /*":
        put(home / name)
    (home / "innocent").symlink_to(".ssh/key")
    (line,) = learn(f"echo 'rw = /'; {script.format(home)}")
    assert line.startswith("# ")
    assert cause in line


def test_sockets_and_dns_are_left_to_the_reader(learn, home, serve):
    serve(home / "socket")
    code = f"""
        socket(AF_UNIX).connect_ex("{home}/socket")
        socket(AF_INET, SOCK_DGRAM).connect(("127.0.0.53", 53))
    """
    starts = sorted(line.partition("  # ")[0] for line in learn(python(code)))
    assert starts == ["# connect = udp:127.0.0.53:53", f"# unix = {home}/socket"]


def test_what_is_hidden_is_not_offered(learn, home):
    put(home / "top/keys/key")
    script = f"cd {home}/top; cat keys/key; touch keys/new"
    assert learn(script, ["--rw", "top", "--hide", "top/keys"]) == []


@pytest.mark.parametrize("top", ["~", "{}"], ids=["jail's home", "full path"])
@pytest.mark.parametrize(
    "directory, secret",
    [
        (".cargo", "credentials.toml"),
        (".gem", "credentials"),
        (".gradle", "gradle.properties"),
        (".config/composer", "auth.json"),
        (".cache/huggingface", "token"),
        (".local/share/unknown", "login"),
    ],
)
def test_a_secret_that_is_saved_later_stays_out(learn, jail, home, top, directory, secret):
    put(home / directory / "cache/entry")
    inside = f"{top.format(home)}/{directory}"
    lines = learn(f"ls {inside}")
    put(home / directory / secret, "saved later")
    uncommented = [line.removeprefix("# ") for line in lines]
    for policy, seen in (lines, ""), (uncommented, "saved later"):
        put(home / "policy", "\n".join(policy))
        assert (
            jail.run(["--policy", "policy"], ["sh", "-c", f"cat {inside}/{secret}"]).stdout == seen
        )


def test_settings_with_a_secret_are_not_offered(learn, home):
    for name, text in ("config", "a=b"), ("credentials", "x"), ("hosts.yml", "oauth_token: x"):
        put(home / ".tool" / name, text)
    assert learn("ls ~/.tool") == [f"mount = {home}/.tool/config:/scratch/.tool/config:ro"]


@pytest.mark.parametrize(
    "name, is_offered", [(".yarnrc.yml", False), (".bundle/config", False), (".inputrc", True)]
)
def test_nor_are_those_that_a_login_writes_to(learn, home, name, is_offered):
    put(home / name, "")
    (line,) = learn(f"cat ~/{name}")
    assert line.startswith("mount" if is_offered else "# mount")


def test_a_projects_later_env_file_is_hidden(learn, home):
    work = put(home / "work/Makefile").parent
    assert learn("cat Makefile", cwd=work) == ["project = yes", f"hide-try = {work}/.env"]


@pytest.mark.parametrize("count", [600, pytest.param(10_000, marks=pytest.mark.long)])
def test_a_big_tree_takes_one_line(learn, jail, home, count):
    names = [f".npm/_cacache/content/{n % 97}/{n}/{n:0124}" for n in range(count)]
    for name in [*names, ".npm/_cacache/content/1/.env"]:
        put(home / name, "x")
    options = ["--mount", f"{put(home / 'list', ' '.join(names))}:list"]
    lines = learn("xargs cat <list", options)
    assert lines == [
        f"# The next line stands for {count} paths in it.",
        f"mount = {home}/.npm/_cacache/content:/scratch/.npm/_cacache/content:ro",
        f"hide = {home}/.npm/_cacache/content/1/.env",
    ]
    put(home / "policy", "\n".join(lines))
    assert jail.sh([*options, "--policy", "policy"], "xargs cat <list") == "x" * count


def test_whatever_it_prints_is_a_policy(learn, jail, home):
    """These files cannot be merged, as they lie in the home itself."""
    names = [str(put(home / f"{n:0250}")) for n in range(600)]
    code = f"""
        [os.path.exists("{home}/%0250d" % n) for n in range(600)]
        [socket().connect_ex(("127.0.0.1", port)) for port in range(20000, 23000)]
    """
    lines = learn(python(code))
    assert "more than this list holds" in lines[-1]
    assert {"ro", "connect"} <= {line.split()[0] for line in lines}
    put(home / "policy", "\n".join(lines))
    assert jail.sh(["--policy", "policy"], f"cat {names[0]}") == "text"


@pytest.mark.parametrize("fills", [False, True])
def test_a_cache_is_offered_unless_it_is_filled_anew(learn, home, fills):
    for n in range(40):
        put(home / f".tool/cache/index/{n}")
    fill = "echo >new; mv new index/$n" if fills else "true"
    script = f"""mkdir -p .tool/cache/tmp {".tool/cache/index" * fills}; cd .tool/cache
        for n in $(seq 0 39); do [ -e index/$n ] || {{ {fill}; }}; done"""
    offered = [f"mount = {home}/.tool/cache/index:/scratch/.tool/cache/index:ro"]
    assert learn(script)[1:] == ([] if fills else offered)
