"""A baseline hides what it has, and no more. The reports in released/ are those that the build of
commit e089b27 wrote for the scripts beside them, with the white space removed."""

import json
import shutil
from pathlib import Path

import pytest

from support.build import HARDSHIM
from support.process import PYTHON, run

RELEASED = Path(__file__).with_name("released")
JAVA_BUG = 'new FileWriter("tmp/apiKeys").close();\n'
# For each script: its interpreter, and an edit that adds a bug.
SCRIPTS = {
    "job.sh": (["bash"], "true", "echo > tmp/keys"),
    "job.py": ([PYTHON], "os.system", "open('tmp/keys', 'w')\nos.system"),
    "job.js": (["node"], "fs.write", "fs.writeFileSync('tmp/keys', '');\nfs.write"),
    "many.js": (["node"], '"seven"', '"seven", "apiKeys"'),
    "job.rb": (["ruby"], "system", "File.write('tmp/keys', '')\nsystem"),
    "Job.java": (["java", "-XX:TieredStopAtLevel=1"], "new File", JAVA_BUG + "new File"),
}


def race(scratch, name, *flags):
    shutil.rmtree(scratch / "tmp", ignore_errors=True)
    (scratch / "tmp").mkdir()
    (scratch / "tmp").chmod(0o1777)
    done = run([HARDSHIM, "race", "--json", *flags, *SCRIPTS[name][0], name], cwd=scratch)
    assert done.stdout, done.stderr
    return done.returncode, done.stdout


def check_only_the_new_bug_counts(scratch, name, baseline):
    status, report = race(scratch, name, f"--baseline={baseline}")
    assert status == 0, report
    assert json.loads(report)["findings"]
    (scratch / name).write_text((scratch / name).read_text().replace(*SCRIPTS[name][1:], 1))
    status, report = race(scratch, name, f"--baseline={baseline}")
    new = [each["path"] for each in json.loads(report)["findings"] if not each["known"]]
    assert status == 1
    assert any("keys" in Path(path).name.lower() for path in new)


@pytest.mark.parametrize("report", sorted(path.name for path in RELEASED.glob("*.*.*")))
def test_a_released_baseline(scratch, report):
    name = Path(report).stem
    shutil.copy(RELEASED / name, scratch)
    check_only_the_new_bug_counts(scratch, name, RELEASED / report)


@pytest.mark.parametrize("name", ["job.js", "many.js", "job.rb", "Job.java"])
def test_a_new_baseline(scratch, name):
    shutil.copy(RELEASED / name, scratch)
    (scratch / "baseline").write_text(race(scratch, name)[1])
    check_only_the_new_bug_counts(scratch, name, "baseline")


def test_a_released_sarif_baseline_says_what_it_cannot_know(scratch, tmp):
    command = ["node", RELEASED / "many.js"]
    done = run([HARDSHIM, "race", f"--baseline={RELEASED}/job.js.sarif", *command], cwd=scratch)
    assert (done.returncode, "may not be new" in done.stderr) == (1, True)
