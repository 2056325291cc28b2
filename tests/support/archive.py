"""Debian packages fetched once, so that a Chroot can install them without a network."""

import hashlib
import shutil

from support.chroot import CACHE, Chroot

# Where apt keeps its indexes and what it has downloaded.
DIRECTORIES = ["/var/lib/apt/lists", "/var/cache/apt/archives"]


def fetch(tree, packages):
    """A directory with what apt needs to add `packages` to `tree`, without recommends."""
    digest = hashlib.sha256(" ".join(sorted(packages)).encode()).hexdigest()[:12]
    archive = CACHE / f"{tree.name}-debs-{digest}"
    if not archive.exists():
        unfinished = archive.with_suffix(".new")
        with Chroot(tree, network=True) as system:
            system.sh("apt-get update --error-on=any", timeout=600)
            system.sh('apt-get -dy --no-install-recommends install "$@"', *packages, timeout=3600)
            for name in DIRECTORIES:
                shutil.copytree(system.path(name), unfinished / name[1:], dirs_exist_ok=True)
        unfinished.rename(archive)
    return archive


def supply(system, archive):
    for name in DIRECTORIES:
        shutil.copytree(archive / name[1:], system.path(name), dirs_exist_ok=True)
