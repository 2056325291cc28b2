"""Debian's source packages, in the version of the binaries under test."""

import hashlib
import shutil

from system.upstream.system import tree

from support.build import BUILD
from support.chroot import Chroot, host_suite, mirror

CACHE = BUILD / "upstream"

FETCH = r"""
echo "deb-src $2 $3 main" >/etc/apt/sources.list
apt-get -o Acquire::Languages=none update
cd /srv
apt-get source --only-source "$1=$(dpkg-query -W -f '${source:Version}' "$1")"
mv "$1"-*/ source
tar -cf source.tar source
"""


def source_archive(package):
    """A tar file of the patched source, in a directory named `source`."""
    status = (tree() / "var/lib/dpkg/status").read_bytes()
    archive = CACHE / f"{package}-{hashlib.sha256(status).hexdigest()[:12]}.tar"
    if not archive.exists():
        CACHE.mkdir(exist_ok=True)
        with Chroot(tree(), network=True) as chroot:
            chroot.sh(FETCH, package, mirror(), host_suite(), timeout=900)
            unfinished = shutil.copy(chroot.path("/srv/source.tar"), archive.with_suffix(".new"))
        unfinished.rename(archive)
    return archive
