"""A replay that goes wrong for the command costs it no data."""

import contextlib
import json
import os
import re
import signal
import sqlite3
from pathlib import Path

import pytest

from support.build import HARDSHIM
from support.process import PYTHON, STRANGER, run, start

SORT = "t=tmp/edit.$$; (set -C; sort data > $t); "


@pytest.fixture
def work(scratch, tmp):
    (scratch / "data").write_text("precious\n")
    (scratch / "data").chmod(0o640)
    return scratch


def prove(work, script, *flags):
    (work / "job.sh").write_text(script + "\n")
    done = run([HARDSHIM, "race", "--json", "--prove", *flags, "sh", "job.sh"], cwd=work)
    assert done.stdout, done.stderr
    return done, json.loads(done.stdout)


@pytest.mark.parametrize(
    "rest",
    [
        "cat $t > data; rm -f $t",
        "rm data; cp $t data; chmod 640 data; rm -f $t",
        "perl -e 'truncate q(data), 0'; cat $t >> data; rm -f $t",
        "if [ -s $t ]; then cat $t; fi | tee new; chmod 640 new; mv new data; rm -f $t",
        "sed -n 'w data' $t; rm -f $t",
        "mv data tmp/old.$$; rm tmp/old.$$; cat $t > data; chmod 640 data; rm -f $t",
    ],
)
def test_a_script_that_goes_on_after_a_failed_create(work, rest):
    _, report = prove(work, SORT + rest)
    assert report["runs"] > 1
    assert (work / "data").read_text() == "precious\n"
    assert (work / "data").stat().st_mode & 0o777 == 0o640


def test_a_file_is_restored_in_place(work):
    os.link(work / "data", work / "other-name")
    assert prove(work, SORT + "cat $t > data; rm $t")[0].returncode == 1
    assert (work / "other-name").read_text() == "precious\n"


def on_failure(harm):
    """A script that does `harm` only in a replay."""
    return f"if (set -C; echo > tmp/$$); then rm tmp/$$; else {harm}; fi"


def prove_beside(work, harm, outsider):
    """Runs `outsider`, unwatched, after a replay has done `harm`. Returns the rest of stderr."""
    os.mkfifo(work / "go")
    script = on_failure(f"[ -e done ] && exit; : > done; {harm}; echo harmed; read x < go")
    with start([HARDSHIM, "race", "--prove", "sh", "-c", script], cwd=work) as process:
        next(line for line in process.stderr if line == "harmed\n")
        assert run(["sh", "-c", f"{outsider}; echo > go"], cwd=work).returncode == 0
        return process.stderr.read()


def take_copies(stderr):
    """The data of each copy that a warning names."""
    copies = [Path(name) for name in re.findall(r"its data is in (\S+)", stderr)]
    saved = [copy.read_bytes() for copy in copies]
    for copy in copies:
        copy.unlink()
    return saved


@pytest.mark.parametrize(
    "harm, outsider, name, text, copies",
    [
        ("rm data", ":", "data", "precious\n", []),  # the control: a restore does happen
        ("rm data", "echo new > data", "data", "new\n", [b"precious\n"]),
        (": 1<> data", "echo new >> data", "data", "precious\nnew\n", []),
        ("tee -a data", "echo new >> data", "data", "precious\nnew\n", []),
        ("mv tree moved", "echo new > moved/file", "moved/file", "new\n", []),
    ],
)
def test_the_work_of_another_process_stays(work, harm, outsider, name, text, copies):
    (work / "tree").mkdir()
    assert take_copies(prove_beside(work, harm, outsider)) == copies
    assert (work / name).read_text() == text


@pytest.mark.parametrize(
    "mode, text, copies", [("r", "precious\n", []), ("a", "", [b"precious\n"])]
)
def test_a_file_that_another_process_is_writing_is_not_rolled_back(work, mode, text, copies):
    with open(work / "data", mode):
        done, _ = prove(work, on_failure("[ -s data ] && : > data"))
    assert (take_copies(done.stderr), (work / "data").read_text()) == (copies, text)


def test_a_file_is_restored_into_a_folder_that_took_the_place_of_its_own(work):
    (work / "tree").mkdir()
    (work / "data").rename(work / "tree/data")
    _, report = prove(work, on_failure("mkdir new; : > new/data; rm -r tree; mv new tree"))
    assert (report["runs"] > 1, (work / "tree/data").read_text()) == (True, "precious\n")


# Adds rows, and then ends as the second argument says. After a crash, they are only in the log.
DATABASE = """import os, sqlite3, sys
db = sqlite3.connect("db", isolation_level=None)
db.execute("pragma journal_mode=wal")
db.execute("pragma synchronous=off")
db.execute("create table if not exists t(x)")
db.executemany("insert into t values(zeroblob(3000))", [()] * int(sys.argv[1]))
os._exit(0) if sys.argv[2] == "crash" else db.close()
"""


@pytest.mark.parametrize(
    "before, harm, rows",
    [
        ("add 2 crash", "rm -f db db-wal db-shm; add 9 crash", 2),  # the control: all is put back
        ("add 2 close", "add 9 close; add 5 crash", 16),
        ("add 2 crash", "add 9 close; add 5 close", 16),
        ("add 2 close", "rm db; add 9 close; add 5 crash", 14),
    ],
)
def test_a_database_is_restored_whole_or_not_at_all(work, before, harm, rows):
    (work / "add.py").write_text(DATABASE)
    add = f'add() {{ {PYTHON} -S add.py "$@"; }}; '
    run(["sh", "-c", add + before], cwd=work)
    done, _ = prove(work, add + on_failure(f"[ -e done ] && exit; : > done; {harm}"))
    take_copies(done.stderr)
    with contextlib.closing(sqlite3.connect(work / "db")) as db:
        assert db.execute("pragma integrity_check").fetchall() == [("ok",)]
        assert db.execute("select count(*) from t").fetchall() == [(rows,)]


def test_a_tree_is_restored(work):
    (work / "tree/deep").mkdir(0o750, parents=True)
    (work / "data").rename(work / "tree/deep/data")
    (work / "tree/link").symlink_to("deep/data")
    script = "t=tmp/$$; (set -C; tar -cf - tree > $t); rm -r tree; tar -xf $t; rm $t"
    assert prove(work, script)[0].returncode == 1
    assert (work / "tree/link").read_text() == "precious\n"
    assert (work / "tree/deep").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    "script, runs",
    [
        ("tar --remove-files -cf tmp/Logs-2.tar data", 1),
        ("n=2; tar --remove-files -cf tmp/Logs-$n.tar data", 2),
        ("mkdir -m 700 tmp/out; tar --remove-files -cf tmp/out/logs.tar data", 2),
    ],
)
def test_a_name_that_the_first_run_left(work, script, runs):
    done, report = prove(work, script)
    assert (done.returncode, report["runs"]) == (1, runs)
    (archive,) = work.rglob("*.tar")
    assert run(["tar", "-xOf", archive]).stdout == "precious\n"


def test_an_interrupted_replay(work):
    script = "set -C; sort data > tmp/$$ || { : >| data; echo emptied; exec sleep 100; }; rm tmp/$$"
    with start([HARDSHIM, "race", "--prove", "sh", "-c", script], cwd=work) as process:
        next(line for line in process.stderr if line == "emptied\n")
        assert (work / "data").read_text() == ""
        process.send_signal(signal.SIGTERM)
        process.stderr.read()
    assert (work / "data").read_text() == "precious\n"


def test_a_restore_follows_no_link_and_keeps_its_copy(work):
    for folder, text in ("ours", "precious\n"), ("other", "kept\n"):
        (work / folder).mkdir()
        (work / folder / "file").write_text(text)
    swap = "rm ours/file; mv ours gone; ln -s other ours"
    done, _ = prove(work, f"set -C; if echo > tmp/$$; then rm tmp/$$; else {swap}; fi")
    assert take_copies(done.stderr) == [b"precious\n"]
    assert (work / "other/file").read_text() == "kept\n"


@pytest.mark.root
def test_a_replay_stops_at_a_file_that_it_may_not_copy(work):
    (work / "theirs").mkdir()
    os.chown(work / "theirs", STRANGER, STRANGER)
    secret = work / "theirs/secret"
    secret.write_text("precious\n")
    secret.chmod(0o600)
    remove = f"import os; os.setgid({STRANGER}); os.setuid({STRANGER}); os.unlink('{secret}')"
    script = f'set -C; if echo > tmp/$$; then rm tmp/$$; else {PYTHON} -c "{remove}"; fi'
    done, report = prove(work, script)
    assert (done.returncode, report["candidates"][0]["outcome"]) == (2, "not-planted")
    assert secret.read_text() == "precious\n"


@pytest.mark.root
@pytest.mark.parametrize("ours, theirs, runs_to_end", [([4242], [], False), ([], [4242], True)])
def test_a_copy_is_made_with_the_callers_groups(work, ours, theirs, runs_to_end):
    (work / "theirs").mkdir()
    os.chown(work / "theirs", STRANGER, STRANGER)
    secret = (work / "data").rename(work / "theirs/secret")
    os.chown(secret, 0, 4242)
    (work / "remove.py").write_text(
        f"import os; os.setgroups({theirs}); os.setgid({STRANGER}); os.setuid({STRANGER})\n"
        f"os.unlink('{secret}'); print('removed')"
    )
    command = [HARDSHIM, "race", "--prove", "sh", "-c", on_failure(f"{PYTHON} remove.py")]
    done = run(command, cwd=work, extra_groups=ours)
    assert ("removed\n" in done.stderr, secret.read_text()) == (runs_to_end, "precious\n")
