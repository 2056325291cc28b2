"""An unpacker makes a link from a hostile archive, and then writes through it."""

import pytest

from support.build import victim
from support.process import STRANGER

pytestmark = pytest.mark.root

LINKS = "os.symlink('private', 'top'); os.symlink('private/file', 'leaf'); "


@pytest.mark.parametrize(
    "code",
    [
        "open('top/new', 'w')",
        "open('leaf', 'a')",
        "os.chmod('leaf', 0o666)",
        "os.unlink('top/file')",
        "os.rename('top', 'home/../moved'); os.mkdir('moved/new')",
        "os.unlink('file', dir_fd=os.open('top', 0))",
        "os.chdir('top'); os.unlink('file')",
        "os.symlink('private/new', 'dangling'); open('dangling', 'w')",
        f"os.chown('private', {STRANGER}, 0); os.lchown('top', {STRANGER}, 0); os.mkdir('top/new')",
    ],
)
def test_a_change_is_refused(refuses, code):
    refuses("own-link", LINKS + code)


@pytest.mark.parametrize(
    "code",
    [
        "open('leaf').read(); os.listdir('top')",
        "os.lchown('top', 1, 1); os.utime('top', follow_symlinks=False); os.unlink('top')",
        "os.rename('source', 'leaf'); open('leaf', 'w')",
        "os.unlink('top'); os.system('ln -s spool top'); os.mkdir('top/new')",
        "os.system('ln -s private twin'); os.mkdir('twin/new')",
        "subprocess.run(['mkdir', 'top/new'], check=True)",
    ],
)
def test_left_alone(objections, code):
    assert objections(LINKS + code) == []


@pytest.mark.parametrize(
    "in_its_place",
    [
        "true",
        "mkdir top",
        "ln -s another top",
        f"ln -s private top; chown -h {STRANGER} top",
        f"chown -h {STRANGER} moved; chown {STRANGER} private",
    ],
)
def test_a_link_that_is_moved_as_soon_as_it_is_made(refuses, in_its_place):
    code = f"os.environ['MEANWHILE'] = 'mv top moved; {in_its_place}'\n"
    code += "os.symlink('private', 'top'); os.mkdir('moved/new')"
    refuses("own-link", code, beside=[victim("raceguard/libafter-symlink.so")])


@pytest.mark.parametrize(
    "before, change, expected",
    [
        ("os.chmod('private', 0o700)", "top/new", []),
        ("os.utime('private')", "top/sub/new", []),
        ("os.rename('private', 'old'); os.mkdir('private')", "top/new", []),
        ("os.chmod('private', 0o700)", "top/../new", ["own-link"]),
        ("os.chmod('private/sub', 0o700)", "top/new", ["own-link"]),
        ("open('private/other', 'w')", "top/new", ["own-link"]),
        ("os.listdir('private')", "top/new", ["own-link"]),
        ("os.system('chmod 700 private')", "top/new", ["own-link"]),
    ],
)
def test_a_directory_that_was_prepared_by_its_real_name(site, objections, before, change, expected):
    """As PostgreSQL does with a tablespace."""
    code = f"{before}; os.symlink('private', 'top'); os.mkdir('{change}')"
    assert objections(code) == expected
    assert (site.root / change).exists() == (not expected)


def test_a_directory_that_is_changed_only_after_the_link_was_made(refuses):
    refuses("own-link", LINKS + "os.chmod('private', 0o700); os.mkdir('top/new')")


def test_a_link_can_be_named(site, objections):
    conf = f"raceguard.level = hardened\nraceguard.link = {site.root}/top -> {site.private}"
    assert objections(LINKS + "os.mkdir('top/new'); open('leaf', 'w')", conf) == ["own-link"]
