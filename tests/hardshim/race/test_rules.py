"""What hardshim race reports, and what it leaves alone."""

import json
import os

import pytest

from support.build import HARDSHIM
from support.process import PYTHON, STRANGER, run

pytestmark = pytest.mark.root


def python(code):
    return f"{PYTHON} -c 'import fcntl, os, shutil, socket, tempfile\n{code}'"


SERVE = "s = socket.socket(1); s.bind(n); s.listen(); socket.socket(1).connect(n)"

EXPOSED = [
    ("shared-write", "written", "echo x > tmp/job.$$"),
    ("shared-write", "written", "rm -f tmp/x; echo > tmp/x"),
    ("shared-write", "written", "cd tmp; touch job.$$"),
    ("shared-write", "written", "cp home/secret tmp/copy$$; rm tmp/copy$$"),
    ("shared-write", "written", "[ -e tmp/copy$$ ] && exit; cp home/secret tmp/copy$$"),
    ("shared-write", "written", 'f=$(mktemp); echo > "$f.new"'),
    ("shared-write", "written", 'f=$(mktemp); rm "$f"; echo > "$f"'),
    ("shared-write", "written", "echo x > /proc/self/cwd/tmp/job.$$"),
    ("shared-write", "written", "touch /proc/$$/root$PWD/tmp/job.$$"),
    ("shared-write", "written", "exec 3< tmp; echo x > /dev/fd/3/job.$$"),
    ("shared-write", "exposed", "echo x > tmp/fixed"),
    ("shared-write", "exposed", "echo x >> tmp/old"),
    ("shared-write", "exposed", "cp home/secret tmp/fixed"),
    ("shared-write", "exposed", "flock tmp/lock true"),
    ("shared-write", "exposed", f'f=$(mktemp); chown {STRANGER} "$f"; chmod 644 "$f"'),
    ("shared-write", "exposed", python('os.open("tmp/x", os.O_CREAT | os.O_NOFOLLOW)')),
    ("adopted-folder", "written", "mkdir tmp/job.$$; echo > tmp/job.$$/f"),
    ("shared-write", "written", "mkfifo tmp/$$; exec 3<> tmp/$$; echo >&3"),
    (
        "adopted-folder",
        "written",
        python(
            f'os.seteuid({STRANGER}); d = "tmp/%d" % os.getpid()\n'
            'os.makedirs(d, exist_ok=True); open(d + "/f", "w")'
        ),
    ),
    ("adopted-folder", "exposed", "[ -d tmp/own ] || mkdir -m 700 tmp/own; echo > tmp/own/f"),
    ("adopted-folder", "written", "mkdir -p tmp/job.$$/a; rm -r tmp/job.$$"),
    ("adopted-folder", "written", "d=tmp/$$; [ -d $d ] || mkdir -m 700 $d || exit; echo > $d/f"),
    ("adopted-folder", "exposed", "mkdir -m 700 tmp/fixed; cd tmp/fixed; echo > f"),
    ("adopted-folder", "exposed", "[ -d tmp/fixed ] || mkdir -m 700 tmp/fixed; echo > tmp/fixed/f"),
    ("adopted-folder", "exposed", "mkdir -p tmp/cache"),
    ("adopted-folder", "exposed", "echo > tmp/cache/f"),
    (
        "adopted-folder",
        "exposed",
        python('os.makedirs("tmp/cache", 0o700, True); open("tmp/cache/f", "w")'),
    ),
    ("swappable-change", "written", "echo >> theirs/log.$$"),
    ("swappable-change", "exposed", "chown 0 theirs/file"),
    ("swappable-change", "exposed", "chmod 600 open/file"),
    ("swappable-change", "exposed", "chmod 600 team/file"),
    ("swappable-change", "exposed", "rm -f theirs/sub/file"),
    ("swappable-change", "exposed", "cd theirs/sub && rm -f file"),
    ("swappable-change", "exposed", "mktemp -p theirs/sub"),
    ("swappable-change", "exposed", python('os.fchown(os.open("theirs/sub", os.O_RDONLY), 0, 0)')),
    (
        "swappable-change",
        "exposed",
        f"mkdir home/$$; chown {STRANGER} home/$$; ln home/file home/$$; chmod 0 home/$$/file",
    ),
    ("swappable-change", "exposed", f"setfacl -m u:{STRANGER}:rwx home; chmod 600 home/file"),
    ("privileged-read", "exposed", "cat theirs/file"),
    ("privileged-read", "exposed", "grep -i text theirs/file"),
    ("privileged-read", "exposed", python('os.open("theirs/sub/file", os.O_NOFOLLOW)')),
    ("shared-read", "exposed", "cat tmp/old"),
    ("shared-read", "exposed", "cat tmp/settings || :"),
    ("shared-read", "exposed", python('socket.socket(socket.AF_UNIX).connect_ex("tmp/socket")')),
    ("shared-read", "exposed", python(f'os.seteuid({STRANGER + 1}); open("tmp/old")')),
    ("shared-read", "exposed", python(f'n = "tmp/control"; {SERVE}')),
    ("readable-data", "exposed", "mkdir tmp/$$ && echo secret > tmp/$$/f"),
    ("readable-data", "exposed", "set -C; cat home/secret > tmp/$$"),
    ("readable-data", "exposed", "set -C; cat home/secret > tmp/$$; rm tmp/$$"),
    ("readable-data", "exposed", "set -C; cat home/secret > tmp/$$ && chmod 600 tmp/$$"),
    ("readable-data", "exposed", "mkdir tmp/$$ && cat home/secret > tmp/$$/f && rm -r tmp/$$"),
    ("adopted-file", "exposed", '[ -f tmp/c ] || { f=$(mktemp); mv "$f" tmp/c; }; cat tmp/c'),
    ("adopted-file", "exposed", "[ -f tmp/c ] || (set -C; echo > tmp/c); cat tmp/c"),
    *(
        ("adopted-file", "exposed", python(f'os.path.exists("tmp/c1") or os.{put}, "tmp/c1")'))
        for put in (
            "replace(tempfile.mkstemp()[1]",
            "link(tempfile.mkstemp()[1]",
            "rename(tempfile.mkdtemp()",
        )
    ),
    ("private-check", "written", "[ -e home/$$ ] || echo > home/$$"),
    ("private-check", "exposed", "[ -e home/fixed ] || echo > home/fixed"),
]

SAFE = [
    'f=$(mktemp) && echo x > "$f" && cat "$f" && chmod 644 "$f"',
    'd=$(mktemp -d) && mkdir -p -m 777 "$d/a/b" && echo x > "$d/a/b/f" && cat "$d/a/b/f"',
    'cd "$(mktemp -d)" && echo "int main;" > a.c && cc a.c',
    'f=$(mktemp) && echo x > "$f" && mv "$f" tmp/fixed && cat tmp/fixed',
    'f=$(mktemp -p home) && echo x > "$f" && mv "$f" tmp/old',
    "mkdir -m 700 tmp/job.$$ && echo x > tmp/job.$$/f",
    "mkdir -m 700 tmp/fixed && echo x > tmp/fixed/f",
    "mkdir tmp/job.$$ || exit; echo x > tmp/job.$$/f; rm -r tmp/job.$$",
    "for i in $(seq 60); do mkdir tmp/job.$i && rmdir tmp/job.$i; done",
    "set -C; echo x > tmp/job.$$",
    "set -C; echo x > tmp/fixed",
    # The link's text names a shared folder, but the descriptor is of a removed one.
    'mkdir -m 700 d; exec 3< d; rmdir d; mkdir -m 777 "d (deleted)"; echo > /dev/fd/3/x; true',
    'f=$(mktemp); exec 3< "$f"; echo x > /dev/fd/3; echo x > /proc/self/cwd/home/new',
    "set -C; umask 077; cat home/secret > tmp/$$; rm tmp/$$",
    "[ -e own-group/new ] || echo > own-group/new; echo 'int main;' > a.c; cc a.c -o a",
    python('shutil.move(tempfile.mkstemp()[1], "tmp/fixed")'),
    python('os.lstat("tmp/old").st_uid == os.getuid() and open("tmp/old").read()'),
    "rm -f home/x; echo x > home/x; cp home/x home/y; mkdir -p $PWD/home/a/b; chmod -R 700 home",
    "echo x > own-group/f; chmod 600 own-group/f",
    "setfacl -m u:root:rwx home; chmod 600 home/file",
    'cd "$(mktemp -d)"; : > f; rm f; [ -e f ] || : > f',
    "mkdir tmp/$$ && tar -c home/file | tar -x -C tmp/$$",
    python(f"n = tempfile.mktemp(); {SERVE}"),
    "grep -qi text theirs/file; cmp theirs/file home/file; md5sum theirs/file",
    """ruby -rtempfile -e 'Tempfile.new.write(1); Dir.mktmpdir { File.write(_1 + "/f", 1) }'""",
    "cat theirs/missing; rmdir theirs/sub/missing; touch -c theirs/file",
    "echo x > closed/open/f",
    "ls -R theirs tmp; rm -rf theirs/sub; chown -h 0 theirs/file",
    "seq 100000 | sort -S 64k > /dev/null; echo > /dev/stderr",
    f"setpriv --reuid {STRANGER} --clear-groups sh -c 'cat theirs/file; echo > theirs/sub/file'",
    f"cd theirs/sub; setpriv --reuid {STRANGER} --clear-groups sh -c 'echo > new'",
    python('open(tempfile.mkstemp()[1], "w"); open(tempfile.mkdtemp() + "/f", "w")'),
    python('open("tmp/%d" % os.getpid(), "x").write("x")'),
    python('os.rename(tempfile.mkstemp(dir="theirs")[1], "theirs/file")'),
    python('d = os.open("theirs", 0); os.fchown(os.open("file", os.O_NOFOLLOW, dir_fd=d), 0, 0)'),
    python(
        'try: os.mkdir("tmp/fixed", 0o700)\nexcept OSError: pass\n'
        'assert os.lstat("tmp/fixed").st_mode == 0o40700; open("tmp/fixed/f", "w")'
    ),
    """perl -MFile::Temp=tempfile,tempdir -e 'tempfile(); open(F, ">", tempdir() . "/f")'""",
]


@pytest.fixture
def stage(scratch):
    folders = {
        "tmp": (0o1777, 0, 0),
        "tmp/cache": (0o755, 0, 0),
        "tmp/own": (0o700, 0, 0),
        "home": (0o755, 0, 0),
        "open": (0o777, 0, 0),
        "team": (0o775, 0, STRANGER),
        "own-group": (0o775, 0, 0),
        "closed": (0o700, 0, 0),
        "closed/open": (0o777, 0, 0),
        "theirs": (0o755, STRANGER, STRANGER),
        "theirs/sub": (0o755, STRANGER, STRANGER),
    }
    for name, (mode, *owner) in folders.items():
        (scratch / name).mkdir()
        (scratch / name / "file").write_text("text")
        for path, its_mode in (scratch / name, mode), (scratch / name / "file", 0o644):
            os.chown(path, *owner)
            path.chmod(its_mode)
    (scratch / "tmp/old").write_text("old")
    (scratch / "home/secret").write_text("secret")
    (scratch / "home/secret").chmod(0o600)
    return scratch


def race(stage, script, *flags, mode="--prove"):
    argv = [HARDSHIM, "race", "--json", mode, *flags, "sh", "-c", script, stage / "home"]
    done = run(argv, env={"TMPDIR": str(stage / "tmp")}, cwd=stage, umask=0o022)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    return done.returncode, [(finding["rule"], finding["status"]) for finding in report["findings"]]


@pytest.mark.parametrize("rule, status, script", EXPOSED)
def test_a_weakness_is_found(stage, rule, status, script):
    code, findings = race(stage, script)
    assert code == 1
    assert findings[0] == (rule, status)
    assert not [path for path in stage.rglob("*") if path.is_symlink()]


@pytest.mark.parametrize("script", SAFE)
def test_safe_code_is_silent(stage, script):
    assert race(stage, script) == (0, [])


TESTS_ITS_FOLDER = python(
    'try: os.open("tmp/NAME", os.O_NOFOLLOW)\nexcept FileNotFoundError: pass\n'
    'os.makedirs("tmp/NAME", exist_ok=True)\n'
    'd = os.open("tmp/NAME", os.O_DIRECTORY | os.O_NOFOLLOW); assert os.fstat(d).st_uid == 0\n'
    'os.open("f", os.O_CREAT, 0o600, dir_fd=d)'
)


@pytest.mark.parametrize(
    "status, script",
    [
        (1, "echo x > tmp/job.$$"),
        (1, "cp home/file tmp/copy$$"),
        (1, "cp -r own-group tmp/copy$$"),
        (2, "cp -n home/file tmp/copy$$"),
        (2, "mkdir tmp/job.$$; echo > tmp/job.$$/f; rm -r tmp/job.$$"),
        (2, "mkdir -m 700 tmp/job.$$; echo > tmp/job.$$/f"),
        (2, "set -C; echo x > tmp/job.$$"),
        (0, TESTS_ITS_FOLDER.replace("NAME", "new")),
        (0, TESTS_ITS_FOLDER.replace("NAME", "cache")),
    ],
)
def test_what_one_run_decides(stage, status, script):
    done = run([HARDSHIM, "race", "sh", "-c", f"echo >> runs; {script}"], cwd=stage)
    assert done.returncode == status, done.stdout
    assert ("add --prove" in done.stderr) == (status == 2)
    assert (stage / "runs").read_text() == "\n"


def test_roots_reads_of_one_file_are_one_finding(stage):
    script = "cat theirs/file; head theirs/file; tail theirs/sub/file"
    assert race(stage, script) == (1, [("privileged-read", "exposed")] * 2)


@pytest.mark.parametrize(
    "script", ["find theirs -type f -exec chmod 600 {} ';'", "echo > theirs/new; cat theirs/new"]
)
def test_one_cause_is_one_finding(stage, script):
    (stage / "theirs/other").touch()
    assert [rule for rule, _ in race(stage, script)[1]] == ["swappable-change"]


def test_a_dry_run_only_lists_what_is_undecided(stage):
    assert race(stage, "mkdir tmp/job.$$", mode="--dry-run") == (0, [])


@pytest.mark.parametrize(
    "command",
    [
        f"chown -R {STRANGER} theirs",
        python(
            'os.chmod("/proc/self/fd/%d" % os.open("theirs/file", os.O_PATH | os.O_NOFOLLOW), 0)'
        ),
    ],
)
def test_a_possible_hard_link_is_a_note(stage, command):
    done = run([HARDSHIM, "race", "--json", "sh", "-c", command], cwd=stage)
    assert done.returncode == 0
    assert [note["rule"] for note in json.loads(done.stdout)["notes"]] == ["hard-link"]
    assert (
        "fs.protected_hardlinks" in run([HARDSHIM, "race", "sh", "-c", command], cwd=stage).stdout
    )


def test_a_private_check_ranks_last_and_can_be_left_out(stage):
    check, shared = "[ -e home/$$ ] || echo > home/$$; ", "cat tmp/old"
    assert race(stage, check + shared)[1] == [
        ("shared-read", "exposed"),
        ("private-check", "written"),
    ]
    assert race(stage, check + shared, "--exposed-only") == (1, [("shared-read", "exposed")])
    assert race(stage, check, "--exposed-only") == (0, [])


def test_a_name_that_the_user_gave_may_be_read(stage):
    assert run([HARDSHIM, "race", "cat", stage / "tmp/old"]).returncode == 0
    assert run([HARDSHIM, "race", "tee", stage / "tmp/old"]).returncode == 1


def test_a_file_that_the_user_gave_may_be_edited(stage):
    edit = 'text=$(cat "$0"); echo "$text" > "$0"'
    assert run([HARDSHIM, "race", "sh", "-c", edit, stage / "tmp/old"]).returncode == 0


def test_a_child_with_another_uid_prints_nothing_of_ours():
    done = run([HARDSHIM, "race", "setpriv", f"--reuid={STRANGER}", "true"])
    assert "event=" not in done.stderr
