"""--dry-run and --ask."""

import signal

import pytest

from support.txn import describe, finish, texts


def listed(done):
    return [" ".join(line.split()) for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    "script, lines",
    [
        ("cat a; cp -p a t; mv t a", ["old"]),
        ("echo new > a", ["changed a"]),
        ("cp -p a ../t; echo new > a; touch -r ../t a", ["changed a"]),
        ("touch -d 2001-01-01 a", ["touched a"]),
        (
            "chmod 600 a; chmod 700 . sub",
            [
                "attributes ./ (mode 0700)",
                "attributes a (mode 0600)",
                "attributes sub/ (mode 0700)",
            ],
        ),
        (
            "rm -r sub; mkdir new; touch new/c",
            ["added new/", "added new/c", "removed sub/", "removed sub/b"],
        ),
        ("rm a; ln -s sub a", ["changed a"]),
        ("echo new > a; chmod 666 a", ["changed a (mode 0666)"]),
        ("ln -f a sub/b", ["attributes a", "attributes sub/b"]),
        ("ln -sfn b link", ["changed link"]),
        ("mv sub t; mv twin sub; mv t twin", ["changed sub/b", "changed twin/b"]),
        ("touch \"$(printf 'x\\n\\033[2J')\"", [r'added "x\x0a\x1b[2J"']),
        ("python3 -c \"import os; os.setxattr('a', 'user.x', b'')\"", ["attributes a"]),
    ],
)
def test_dry_run_lists_and_aborts(site, script, lines):
    site.sh("cd dir; ln -s a link; mkdir twin; echo new > twin/b; touch -r sub/b twin/b")
    before = describe(site.dir, inodes=True)
    assert listed(site.txn(f"cd dir; {script}", "--dry-run")) == lines
    assert describe(site.dir, inodes=True) == before


@pytest.mark.parametrize(
    "script, line",
    [
        ("chmod u+s a", "attributes a (mode 4644) <-- setuid to uid"),
        ("cp a c; chmod g+s c", "added c <-- setgid to gid"),
        (
            "cp -p program ../t; echo new > program; chmod u+s program; touch -r ../t program",
            "changed program <-- setuid",
        ),
        ("chmod g+s sub; touch program", None),
    ],
)
def test_new_set_id_programs_are_called_out(site, script, line):
    site.sh("cp dir/a dir/program; chmod u+s dir/program")
    marked = [text for text in listed(site.txn(f"cd dir; {script}", "--dry-run")) if "<--" in text]
    assert [text[: len(line)] for text in marked] == ([line] if line else [])
    assert ("warning: new program with set" in site.txn(f"cd dir; {script}").stderr) == bool(line)


@pytest.mark.root
def test_capabilities_and_devices_are_called_out(root_site):
    done = root_site.txn("setcap cap_net_raw=ep dir/a; mknod dir/null c 1 3", "--dry-run")
    assert listed(done) == ["attributes a <-- file capabilities", "added null <-- a device"]


def test_many_set_id_programs_hide_no_conflict(site):
    with site.paused("cd dir; seq 300 | xargs touch; chmod u+s [0-9]*") as txn:
        site.sh("echo new > dir/a")
        errors = finish(txn, 75)
    assert "and 285 more such programs" in errors
    assert "changed: a" in errors


@pytest.mark.parametrize(
    "answer, status",
    [("y\n", 0), (" YES\r\n", 0), ("n\n", 1), ("\n", 1), ("", 1), ("yesterday\n", 1)],
)
def test_ask(site, answer, status):
    done = site.txn("echo new > dir/a", "--ask", input=answer, status=status)
    assert listed(done) == ["changed a"]
    assert texts(site.dir)["a"] == ("old\n" if status else "new\n")


@pytest.mark.parametrize("meanwhile, status", [("signal", 130), ("change", 75)])
def test_while_it_asks(site, meanwhile, status):
    with site.start(site.argv("echo new > dir/a", "--ask")) as txn:
        txn.stdout.readline()
        txn.send_signal(signal.SIGINT) if meanwhile == "signal" else site.sh("touch dir/c")
        txn.communicate("y\n")
    assert (txn.returncode, texts(site.dir)["a"]) == (status, "old\n")


def test_a_list_that_cannot_be_written_commits_nothing(site):
    argv = site.argv("echo new > dir/a", "--ask")
    with open("/dev/full", "w") as full, site.start(argv, stdout=full) as txn:
        txn.communicate("y\n")
    assert txn.returncode != 0
    assert texts(site.dir)["a"] == "old\n"


@pytest.mark.parametrize("answer, status", [("y\n", 0), ("n\n", 1)])
def test_an_untrusted_installer_in_a_jail(any_site, answer, status):
    site = any_site
    script = f"cd {site.dir}; echo new > a; chmod o+w a; echo escaped > ../outside || true"
    installer = [site.hardshim, "jail", "--rw", site.dir, "--", "sh", "-ec", script]
    done = site.txn(installer, "--ask", input=answer, status=status)
    assert listed(done)[0].startswith("changed a (mode 0646)")
    assert texts(site.dir)["a"] == ("old\n" if status else "new\n")
    assert not (site.home / "outside").exists()
    site.txn(script)
    assert (site.home / "outside").exists()
