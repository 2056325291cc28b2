"""Real installers, each aborted and then committed."""

import pytest

from support.build import RACEGUARD, RAF
from support.etc import Etc
from support.process import STRANGER, as_user, run
from support.txn import describe


def abort_then_commit(site, script):
    before = describe(site.dir, inodes=True)
    site.txn(f"{script}\nexit 3", status=3)
    assert describe(site.dir, inodes=True) == before
    site.txn(script)
    return before


def test_make_install(any_site):
    site = any_site
    site.sh(f"""
        mkdir source; cd source
        echo 'AC_INIT([hello], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC' > configure.ac
        echo 'AC_CONFIG_FILES([Makefile])\nAC_OUTPUT' >> configure.ac
        echo 'bin_PROGRAMS = hello\npkgdata_DATA = hello.c' > Makefile.am
        echo 'int main(void) {{ return 42; }}' > hello.c
        autoreconf -i; ./configure --prefix={site.dir}; make
    """)
    abort_then_commit(site, "make -C source install")
    site.run([site.dir / "bin/hello"], 42)
    assert (site.dir / "share/hello/hello.c").exists()


def test_git_mv_and_commit(any_site):
    site, git = any_site, "git -C dir -c user.name=test -c user.email=test@example.org"
    site.sh(f"{git} init -q; {git} add .; {git} commit -qm first")
    abort_then_commit(site, f"{git} mv sub moved; {git} commit -qm second")
    assert site.sh(f"{git} fsck; {git} status --short; {git} ls-files").split() == ["a", "moved/b"]
    assert site.sh(f"{git} log --format=%s").split() == ["second", "first"]


@pytest.mark.root
@pytest.mark.parametrize("uid", [None, STRANGER], ids=["root", "user"])
def test_a_jailed_installer_on_a_machine_with_the_guards_on(make_site, scratch, public, uid):
    site = make_site(scratch, as_user(uid) if uid else {})
    etc = Etc(scratch, "log = stderr", [public(RAF), public(RACEGUARD)])
    script = f"grep -c libraf /proc/self/maps; echo new > {site.dir}/a"
    shares = ["--rw", site.dir, "--ro", scratch / "public"]
    plain = site.hardshim.with_name("hardshim")
    argv = [plain, *site.argv([plain, "jail", *shares, "--", "sh", "-ec", script])[1:]]
    assert run(argv, **etc.options(uid), check=True).stderr == ""
    assert (site.dir / "a").read_text() == "new\n"


@pytest.mark.root
def test_dpkg_upgrade(root_site):
    site, dpkg = root_site, f"dpkg --root={root_site.dir} --log=/dev/null"
    for version in 1, 2:
        site.sh(f"""
            mkdir -p {version}/DEBIAN {version}/etc {version}/usr/share/demo/only-{version}
            cd {version}
            printf 'Package: demo\nVersion: {version}\nArchitecture: all\n' > DEBIAN/control
            printf 'Maintainer: test <test@example.org>\nDescription: demo\n' >> DEBIAN/control
            echo /etc/demo > DEBIAN/conffiles
            echo {version} | tee etc/demo > usr/share/demo/version
            cd ..; dpkg-deb --build {version}
        """)
    site.sh(f"mkdir -p dir/var/lib/dpkg; {dpkg} -i 1.deb")
    before = abort_then_commit(site, f"{dpkg} -i 2.deb")
    assert site.sh("cat dir/etc/demo; ls dir/usr/share/demo").split() == ["2", "only-2", "version"]
    site.undo()
    assert describe(site.dir, inodes=True) == before
    site.txn(f"{dpkg} -i 2.deb")
    assert "Version: 2" in site.sh(f"{dpkg} --status demo")
    assert site.sh(f"{dpkg} --audit; {dpkg} --verify demo") == ""


@pytest.mark.parametrize("keeps_home", [False, True])
def test_an_installer_that_writes_to_its_home(site, keeps_home):
    """The README's recipe, and without its HOME the warning of what is lost."""
    source = site.home / "source"
    site.sh(f"""
        git init -q {source}; cd {source}; echo text >file; git add file
        git -c user.name=a -c user.email=a@example.org commit -qm one
    """)
    installer = f"git clone -q {source} ~/.tool; git config --global tool.installed yes"
    jail = [site.hardshim, "jail", "--rw", site.dir, "--mount", f"{source}:source", "--ro", source]
    jail += ["--env", f"HOME={site.dir}"] * keeps_home
    done = site.txn([*jail, "--", "sh", "-ec", installer], "--ask", input="y\n")
    assert (site.dir / ".tool/file").exists() == (site.dir / ".gitconfig").exists() == keeps_home
    assert ("discarded with the jail's home: /scratch/." in done.stderr) != keeps_home
    assert ("--env HOME=" in done.stderr) != keeps_home
    assert "/scratch/source" not in done.stderr
