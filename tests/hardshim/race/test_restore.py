"""A replay that goes wrong for the command costs it no data."""

import json
import os
import signal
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


@pytest.mark.parametrize(
    "harm",
    [
        "echo spoilt 1<> data",
        "truncate -s 0 data",
        "mv tree old",
        "mv tree old; rm -r old",
        "mv tree old; mv old older; echo spoilt > older/file",
    ],
)
def test_edits_in_place_and_renamed_folders_are_undone(work, harm):
    def is_whole():
        files = work / "data", work / "tree/file"
        return all(file.exists() and file.read_text() == "precious\n" for file in files)

    (work / "tree").mkdir()
    (work / "tree/file").write_text("precious\n")
    _, report = prove(work, f"if (set -C; echo > tmp/$$); then rm tmp/$$; else {harm}; fi")
    assert report["runs"] > 1
    assert (is_whole(), list(work.glob("old*"))) == (True, [])
    run(["sh", "-c", harm], cwd=work)
    assert not is_whole()


@pytest.mark.parametrize("mode, text", [("r", "precious\n"), ("r+", "changed!\n")])
def test_a_file_that_another_process_is_writing_is_not_rolled_back(work, mode, text):
    script = "if (set -C; echo > tmp/$$); then rm tmp/$$; else echo changed! 1<> data; fi"
    with open(work / "data", mode):
        prove(work, script)
    assert (work / "data").read_text() == text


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
    copy = Path(done.stderr.split("its data is in ")[1].split()[0])
    saved = copy.read_text()
    copy.unlink()
    assert (saved, (work / "other/file").read_text()) == ("precious\n", "kept\n")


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
