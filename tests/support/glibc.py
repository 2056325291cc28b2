"""The whole project, built against one of conda-forge's versions of glibc.

Its programs run under that glibc's loader. Its libraries are those of a release: they run under
any later glibc too, and so in this machine's programs.
"""

import shutil

import pytest

from support.build import BUILD, SOURCE
from support.platforms import CACHE, _locked, _must

# This machine's own need a newer glibc.
BESIDE_GLIBC = "unwind.so.8 gcc_s.so.1 elf.so.1 dw.so.1 z.so.1".split()
FETCH = "micromamba create --yes --no-deps --override-channels --channel conda-forge".split()
SPECS = """*link:
+ %{{!shared:%{{!static:%{{!static-pie: \
--dynamic-linker={0}/ld-linux-x86-64.so.2 --disable-new-dtags -rpath={0} }}}}}}
"""


def libraries_of(version):
    return CACHE / f"sysroot-{version}/x86_64-conda-linux-gnu/sysroot/lib64"


def build_against(version, *targets):
    """Brings `targets`, or everything, up to date. Returns the build directory."""
    if not shutil.which("micromamba") and not libraries_of(version).exists():
        pytest.skip(f"needs micromamba, to fetch glibc {version} from conda-forge")
    prefix, build = CACHE / f"sysroot-{version}", CACHE / f"glibc-{version}"
    with _locked(build.name):
        if not (build / "build.ninja").exists():
            _must(SOURCE / "scripts/lib/sysroot", version, prefix)
            (prefix / "loader.specs").write_text(SPECS.format(libraries_of(version)))
            for library in BESIDE_GLIBC:
                shutil.copy(prefix / f"lib/lib{library}", libraries_of(version))
            # As in a release, the command is linked to an old Jansson and runs with a later one.
            _must(*FETCH, "--prefix", prefix / "later", "jansson=2.14")
            shutil.copy(prefix / "later/lib/libjansson.so.4", libraries_of(version))
            options = ["-Dtests=true", "-Dwerror=true", "-Djail=enabled"]
            options += [f"--cross-file={prefix}/cross.ini"]
            options += [f"-Dc_link_args=-specs={prefix}/loader.specs"]
            _must("meson", "setup", *options, build, SOURCE)
            for shared in "unpacked", "chroots", "venv":
                (build / shared).symlink_to(BUILD / shared)
        _must("ninja", "-C", build, *targets)
    return build
