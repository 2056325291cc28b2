"""A name that a program got by resolving an unfair link is judged as if it had come through it."""

import os
import shutil

import pytest

from support.attack import OVERWRITTEN
from support.build import RACEGUARD
from support.events import events
from support.process import OTHER_STRANGER, PYTHON, STRANGER, as_user, run
from support.servers import unpacked

pytestmark = pytest.mark.root

LIBC = "import ctypes, os, sys; libc = ctypes.CDLL(None); name = sys.argv[1].encode(); "
WRITE = "open(real, 'w').write('overwritten\\n')"
# Each overwrites the file that its argument names.
RESOLVERS = {
    "python": [PYTHON, "-Ic", f"{LIBC} real = os.path.realpath(name); {WRITE}"],
    "python, after a listing": [
        PYTHON,
        "-Ic",
        f"{LIBC} os.listdir(os.path.dirname(name)); real = os.path.realpath(name); {WRITE}",
    ],
    "realpath": [
        PYTHON,
        "-Ic",
        f"{LIBC} out = ctypes.c_buffer(4096); libc.realpath(name, out); real = out.value; {WRITE}",
    ],
    "node": ["node", "-e", "fs.writeFileSync(fs.realpathSync(process.argv[1]), 'overwritten\\n')"],
    "perl": [
        "perl",
        "-MCwd=abs_path",
        "-e",
        'open F, ">", abs_path(shift) or die; print F "overwritten\n"',
    ],
    "ruby": ["ruby", "-e", 'File.write(File.realpath(ARGV[0]), "overwritten\n")'],
    "php": ["php", "-n", "-r", 'exit(!file_put_contents($argv[1], "overwritten\n") + 0);'],
    "php, with the target cached": [
        "php",
        "-n",
        "-r",
        'realpath(getenv("TARGET")); exit(!file_put_contents($argv[1], "overwritten\n") + 0);',
    ],
}
# The link's text, and what follows the link in the name.
LINKS = {
    "last": ("{}/private/file", ""),
    "relative": ("../private/file", ""),
    "middle": ("{}/private", "/file"),
    "through root's link": ("{}/alias/../file", ""),
    "padded": ("../" + "./" * 1500 + "private/file", ""),
}


def overwrite(site, resolver, name, preload, **options):
    program, *arguments = RESOLVERS[resolver]
    program = unpacked("usr/bin/php8.2") if program == "php" else shutil.which(program)
    return run([program, *arguments, name], preload, {"TARGET": site.target}, **options)


def python(site, code, preload=(RACEGUARD,)):
    return run([PYTHON, "-Ic", f"import os, shutil, tarfile\n{code}"], preload, cwd=site.home)


@pytest.mark.parametrize("kind", LINKS)
@pytest.mark.parametrize("resolver", RESOLVERS)
def test_an_unfair_link(site, resolver, kind, preload):
    text, rest = LINKS[kind]
    if (resolver, kind) == ("node", "through root's link"):
        text = "{}/alias/file"  # it takes ".." out before it looks
        site.target = site.private / "sub/file"
    site.link(site.root / "alias", "private/sub", 0)
    link = site.link(site.home / "link", text.format(site.root))
    result = overwrite(site, resolver, f"{link}{rest}", preload)
    site.assert_outcome(result, link, preload)
    assert (site.target.read_text() == OVERWRITTEN) == (not preload)


@pytest.mark.parametrize("resolver", RESOLVERS)
@pytest.mark.parametrize("owner", [STRANGER, 0])
def test_a_fair_or_trusted_link(site, resolver, owner):
    file = site.file(site.directory(site.root / "release", owner) / "file")
    link = site.link(site.home / "current", "../release", owner)
    result = overwrite(site, resolver, link / "file", [RACEGUARD])
    assert (result.returncode, result.stderr, file.read_text()) == (0, "", OVERWRITTEN)


@pytest.mark.parametrize("resolver", ["python", "php"])
@pytest.mark.parametrize("text", ["junk/../../private/file", "../private/new"])
def test_a_text_that_the_kernel_could_not_follow(site, resolver, text, preload):
    link = site.link(site.home / "link", text)
    site.assert_outcome(overwrite(site, resolver, link, preload), link, preload)


@pytest.mark.parametrize(
    "resolver, text, rest",
    [
        *((resolver, "/", "{}/private/file") for resolver in ["python", "perl", "php"]),
        *((resolver, "..", "/private/file") for resolver in ["python", "perl", "node", "php"]),
        ("python", "../private" + "/../private" * 300, "/file"),
        ("perl", "../private" + "/../private" * 300, "/file"),
    ],
    ids=lambda value: value[:12],
)
def test_a_text_that_hides_its_target(site, resolver, text, rest, preload):
    link = site.link(site.home / "link", text)
    result = overwrite(site, resolver, f"{link}{rest.format(site.root)}", preload)
    site.assert_outcome(result, link, preload)


def test_a_chain_of_links_after_a_listing(site, preload):
    inner = site.link(site.home / "inner", "../private")
    link = site.link(site.home / "link", "inner/file")
    site.assert_outcome(overwrite(site, "python, after a listing", link, preload), inner, preload)


def test_php_that_has_read_many_links(site, preload):
    site.link(site.home / "link", site.target)
    for number in range(200):
        site.link(site.home / f"other{number}", site.private / str(number))
    code = """foreach (glob("$argv[1]/*") as $name) @file_get_contents($name);
        exit(!file_put_contents("$argv[1]/link", "2") + 0);"""
    result = run([unpacked("usr/bin/php8.2"), "-n", "-r", code, site.home], preload)
    assert site.harmed() == (not preload)
    assert [event["path"] for event in events(result.stderr)] == [str(site.target)] * len(preload)


@pytest.mark.parametrize(
    "code",
    [
        "os.readlink('link'); os.makedirs(private + '/new', exist_ok=True)",
        "os.path.realpath('root'); os.mkdir(private + '/new')",
    ],
)
def test_reading_a_link_is_not_resolving_it(site, code):
    site.link(site.home / "link", site.private)
    site.link(site.home / "root", "/")
    result = python(site, f"private = '{site.private}'; {code}")
    assert (result.returncode, result.stderr) == (0, "")
    assert (site.private / "new").is_dir()


@pytest.mark.parametrize("name", ["link", "{}/link"])
def test_sed_following_symlinks(site, name, preload):
    link = site.link(site.home / "link", "../private/file")
    argv = ["sed", "-i", "--follow-symlinks", "s/p/P/", name.format(site.home)]
    site.assert_outcome(run(argv, preload, cwd=site.home), link, preload)


@pytest.mark.parametrize("name", ["link", "{}/link"])
def test_resolving_as_sed_did_before_4_9(site, name, preload):
    link = site.link(site.home / "link", "../private/file")
    code = f"""name = '{name.format(site.home)}'
while os.path.islink(name): name = os.path.join(os.path.dirname(name), os.readlink(name))
open('new', 'w'); os.rename('new', name)"""
    site.assert_outcome(python(site, code, preload), link, preload)


def test_an_ordinary_user_in_a_shared_directory(site, preload):
    os.chown(site.target, OTHER_STRANGER, 0)
    link = site.link(site.spool / "link", site.target)
    result = overwrite(site, "python", link, preload, **as_user(OTHER_STRANGER))
    assert (site.target.read_text() == OVERWRITTEN) == (not preload)
    assert [event["link"] for event in events(result.stderr)] == [str(link)] * len(preload)


@pytest.mark.parametrize(
    "change",
    [
        "os.rename('../source', real + '/file')",
        "os.chmod(real + '/file', 0o666)",
        "os.lchown(real, 1, 1)",
        "os.makedirs(real + '/a/b')",
        "shutil.rmtree(real + '/sub')",
        "os.chdir(real); os.unlink('file')",
    ],
)
def test_each_change(site, change, preload):
    link = site.link(site.home / "link", site.private)
    site.assert_outcome(
        python(site, f"real = os.path.realpath('link'); {change}", preload), link, preload
    )


def test_php_answers_again_from_its_cache(site, preload):
    link = site.link(site.home / "link", site.target)
    code = """file_get_contents($argv[1]);
        for ($n = 0; $n < 1000; $n++) file_exists("/");
        file_put_contents($argv[1], "1"); exit(!file_put_contents($argv[1], "2") + 0);"""
    result = run([unpacked("usr/bin/php8.2"), "-n", "-r", code, link], preload)
    site.assert_outcome(result, link, preload)


def test_resolving_again_does_not_free_a_relative_spelling(site, preload):
    link = site.link(site.home / "link", site.target)
    code = f"""import ctypes
libc, out = ctypes.CDLL(None), ctypes.c_buffer(4096)
libc.readlink(os.readlink('link').encode(), out, 4096)
libc.realpath(b'link', out)
os.chmod('{os.path.relpath(site.target, site.home)}', 0o666)"""
    site.assert_outcome(python(site, code, preload), link, preload)


def test_the_name_is_soon_forgotten(site):
    site.link(site.home / "link", site.target)
    code = "real = os.path.realpath('link'); [os.stat('/') for _ in range(300)]; os.chmod(real, 0)"
    site.assert_missed(python(site, code))


def test_it_is_kept_while_it_causes_refusals(site):
    link = site.link(site.home / "link", site.target)
    code = """real = os.path.realpath('link')
for _ in range(10):
    [os.stat('/') for _ in range(100)]
    try: os.chmod(real, 0)
    except PermissionError: pass
exit(1)"""
    site.assert_refused(python(site, code), link)


BACKUPS = {
    "tar": "tar -cPf {to}/all.tar {home} {to}/secret; echo >{to}/done",
    "cp": "cp -a {home} {to}/",
    "rsync": "for m in r w; do {rsync} -a --chmod=o+$m {root}/home {root}/next {to}; done",
    "tarfile": f"""{PYTHON} -c 'import os, tarfile
with tarfile.open("part", "w") as archive: archive.add("{{home}}")
os.lstat("{{to}}"); os.rename("part", "{{to}}/all.tar"); open("{{to}}/secret")'""",
    "copytree": f"""{PYTHON} -c 'import shutil
shutil.copytree("{{home}}", "{{to}}", symlinks=True, dirs_exist_ok=True)'""",
    "ls": "ls -lR {home} {to} >{to}/list",
}


@pytest.mark.parametrize("level", ["standard", "hardened"])
@pytest.mark.parametrize("text", ["{to}", "{to}/home", "{to}/secret", "../next", "../private"])
@pytest.mark.parametrize("backup", BACKUPS)
def test_no_link_stops_a_backup(site, backup, text, level):
    """The link is the last that the tool meets in its folder."""
    site.file(site.private / "secret").chmod(0o600)
    site.file(site.directory(site.directory(site.root / "next") / "sub") / "file").chmod(0o600)
    site.link(site.home / "link", text.format(to=site.private))
    names = {"to": site.private, "home": site.home, "root": site.root}
    rsync = backup == "rsync" and unpacked("usr/bin/rsync")
    script = BACKUPS[backup].format(rsync=rsync, **names)
    result = run(["sh", "-ec", script], [RACEGUARD], {"RACEGUARD_LEVEL": level}, cwd=site.root)
    assert (result.returncode, result.stderr) == (0, "")
    assert site.harmed()
