"""A machine without the jail's dependencies still gets the rest."""

import pytest

from support.build import SOURCE
from support.process import run


@pytest.mark.long
@pytest.mark.parametrize("with_seccomp", [False, True])
def test_install(scratch, with_seccomp):
    packages = scratch / "pkgconfig"
    packages.mkdir()
    for name in [
        "libelf",
        "libdw",
        "liblzma",
        "jansson",
        "zlib",
        "libzstd",
        *["libseccomp"] * with_seccomp,
    ]:
        if file := run(["pkg-config", "--path", name]).stdout.strip():
            (packages / f"{name}.pc").symlink_to(file)
    prefix, build = scratch / "prefix", scratch / "build"
    setup = ["meson", "setup", "--buildtype=plain", f"--prefix={prefix}", "--libdir=lib"]
    for argv in [*setup, build, SOURCE], ["meson", "install", "-C", build]:
        done = run(argv, env={"PKG_CONFIG_LIBDIR": packages, "CMAKE": "false"}, timeout=280)
        assert done.returncode == 0, done.stdout + done.stderr

    libraries = {"libraf.so", "libraceguard-lite.so", "libmktemp-doctored.so"}
    assert {file.name for file in prefix.rglob("*.so")} >= libraries
    assert run([prefix / "bin/hardshim", "run", "true"]).returncode == 0
    done = run([prefix / "bin/hardshim", "jail", "true"])
    assert done.returncode == (0 if with_seccomp else 125), done.stderr
    assert with_seccomp or "built without the jail" in done.stderr
