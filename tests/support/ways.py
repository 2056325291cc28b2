"""The ways to install hardshim, each on a throw-away system of its own."""

from pathlib import Path

DEBS = ["hardshim", "hardshim-dev", "hardshim-doctored"]
RPMS = ["hardshim", "hardshim-devel", "hardshim-doctored"]

# Debian's rpm has a database of its own, which knows none of the packages that ours require.
RPM = "rpm --nodeps"


class Deb:
    directory = "/usr/lib/x86_64-linux-gnu"
    removal = ("dpkg", "--remove", *DEBS)
    purge = ("dpkg", "--purge", "hardshim")

    def __init__(self, system, built):
        self.system = system
        for name in DEBS:
            system.put(*built.glob(f"{name}_*.deb"), "/root")

    def install(self):
        self.system.sh("dpkg --install /root/*.deb")

    def upgrade(self):
        self.system.sh("""
            for package in /root/*.deb; do
                dpkg-deb --raw-extract "$package" tree
                sed -Ei 's/^Version: .*/&+1/; s/(hardshim [(]= [^)]*)/\\1+1/' tree/DEBIAN/control
                dpkg-deb --build tree "$package"
                rm -r tree
            done
            dpkg --install /root/*.deb
        """)
        assert self.system.sh("dpkg-query --show hardshim").endswith("+1\n")


class Rpm:
    directory = Deb.directory
    removal = ("sh", "-c", f"{RPM} --erase $(rpm --query --all {' '.join(RPMS)})")
    purge = ("true",)

    def __init__(self, system, built):
        self.system = system
        for package in built.glob("x86_64/*.rpm"):
            system.put(package, "/root")

    def install(self):
        self.system.sh(f"{RPM} --install /root/*-1.x86_64.rpm")

    def upgrade(self):
        self.system.sh(f"{RPM} --upgrade /root/*-1.next.x86_64.rpm")
        assert self.system.sh("rpm --query --queryformat=%{release} hardshim") == "1.next"


class Release:
    """Unpacked by an ordinary user, and both that and the install have the worst umask."""

    directory = "/usr/local/lib"
    removal = ("/usr/local/lib/hardshim/uninstall",)
    purge = ("true",)

    def __init__(self, system, tarball):
        self.system = system
        system.sh("install -d -o nobody /srv/unpacked")
        copy = system.put(tarball, "/srv/unpacked")
        system.sh("chmod 644 $1", copy)
        system.sh("umask 077; tar -C /srv/unpacked -xf $1", copy, user="nobody")
        self.tree = Path(str(copy).removesuffix(".tar.gz"))

    def install(self, *prefix):
        self.system.sh('umask 077; "$@"', self.tree / "install", *prefix)

    upgrade = install
