"""The reports of hardshim race: source lines, folding, SARIF and baselines."""

import json
import re

import pytest

from support.build import HARDSHIM
from support.process import PYTHON, run
from support.sarif import validate

C = """#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) { char name[99]; snprintf(name, 99, "tmp/%d", getpid());
    return open(name, O_WRONLY | O_CREAT, 0600) < 0 || argc < 1 || !argv;
}
"""
SCRIPTS = [
    ("bash", "true\n\nsave() {\n    echo x > tmp/$$\n}\nsave\n", 4, "$(mktemp)"),
    ("bash", "true\ntouch tmp/$$\ntrue\n", 2, "$(mktemp)"),
    (PYTHON, "import os, shutil\n\nshutil.copy(__file__, f'tmp/{os.getpid()}')\n", 3, "tempfile."),
    (
        PYTHON,
        "import os, subprocess\nsubprocess.run(['touch', f'tmp/{os.getpid()}'])\n",
        2,
        "tempfile.",
    ),
    ("ruby", 'require "fileutils"\nFileUtils.cp(__FILE__, "tmp/#{$$}")\n', 2, "Tempfile"),
    ("ruby", '\n\nsystem("touch", "tmp/#{$$}")\n', 3, "Tempfile"),
    ("node", '\nrequire("fs").writeFileSync("tmp/" + process.pid, "")\n', 2, "fs.mkdtemp"),
    ("perl", "use strict;\nopen(my $f, '>', \"tmp/$$\");\n", 2, "File::Temp"),
    ("perl", 'use strict;\n\nsystem("echo > tmp/$$");\n', 3, "File::Temp"),
]


@pytest.fixture
def race(scratch, tmp):
    return lambda *arguments: run([HARDSHIM, "race", "--prove", *arguments], cwd=scratch)


@pytest.mark.parametrize("interpreter, text, line, idiom", SCRIPTS)
def test_a_script_is_blamed_by_line(race, scratch, interpreter, text, line, idiom):
    (scratch / "job").write_text(text)
    report = race(interpreter, "job").stdout
    assert f"  at job:{line}, in " in report
    assert text.splitlines()[line - 1].strip() in report
    assert "who: any account" in report
    assert idiom in report


def test_c_is_blamed_by_its_debug_information(race, scratch):
    (scratch / "job.c").write_text(C)
    assert run(["cc", "-g", "-O2", "-D_FORTIFY_SOURCE=2", "job.c"], cwd=scratch).returncode == 0
    (finding,) = json.loads(race("--json", "./a.out").stdout)["findings"]
    assert (finding["file"], finding["line"], finding["language"]) == ("job.c", 5, "c")
    assert finding["calls"] == "open (O_WRONLY|O_CREAT)"


@pytest.mark.parametrize(
    "shell, names", [("bash", "{a..z}"), ("sh", "$(seq 26)")], ids=["by line", "by name"]
)
def test_repeats_are_folded(race, shell, names):
    script = f"for i in {names}; do echo > tmp/part.$i.$$; done"
    report = json.loads(race("--json", shell, "-c", script).stdout)
    assert [finding["count"] for finding in report["findings"]] == [26]
    assert report["runs"] == 2


def test_a_random_folder_has_one_fingerprint(race):
    code = "import os, tempfile; os.system('mkdir -p ' + tempfile.mktemp(dir='tmp'))"
    reports = [json.loads(race("--json", "--dry-run", PYTHON, "-c", code).stdout) for _ in range(5)]
    assert len({report["findings"][0]["fingerprint"] for report in reports}) == 1


def test_sarif_follows_the_schema(race, scratch):
    (scratch / "a b#.sh").write_text("echo > tmp/$$\ncat $'tmp/\\xff\"'\n[ -e x ] || echo > x\n")
    done = race("--sarif", "bash", "a b#.sh", scratch)
    log = json.loads(done.stdout)
    validate(log)
    results = log["runs"][0]["results"]
    assert done.returncode == 1
    assert [result["level"] for result in results] == ["error", "warning", "note"]
    assert results[1]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b%23.sh"},
        "region": {"startLine": 2},
    }
    for command in "true", "false":
        log = json.loads(race("--sarif", command).stdout)
        validate(log)
        assert log["runs"][0]["invocations"][0]["executionSuccessful"] == (command == "true")


def test_sarif_paths_start_at_the_top_of_the_repository(scratch):
    for folder in ".git", "lib", "tests/tmp":
        (scratch / folder).mkdir(parents=True)
    (scratch / "tests/tmp").chmod(0o1777)
    (scratch / "lib/job").write_text("echo > tmp/a\necho > tmp/b\n")
    done = run([HARDSHIM, "race", "--sarif", "bash", "../lib/job"], cwd=scratch / "tests")
    results = json.loads(done.stdout)["runs"][0]["results"]
    files = [each["locations"][0]["physicalLocation"]["artifactLocation"] for each in results]
    assert files == [{"uri": "lib/job"}] * 2
    hashes = {each["partialFingerprints"]["primaryLocationLineHash"] for each in results}
    assert [bool(re.fullmatch("[0-9a-f]{16}:1", each)) for each in hashes] == [True] * 2


OLD = """echo > tmp/job.$$
echo > "$(mktemp -u -p tmp)"
echo > "$(mktemp -p tmp).new"
cp job tmp/fixed
mkdir -p tmp/cache.$$
[ -d tmp/state ] || mkdir tmp/state
: > tmp/state/f
"""


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("form", ["--json", "--sarif"])
def test_a_baseline_hides_only_what_it_has(race, scratch, shell, form):
    (scratch / "job").write_text(OLD)
    first = race(form, shell, "job")
    assert first.returncode == 1
    (scratch / "baseline").write_text("\ufeff" + first.stdout.replace("\n", "\r\n"))
    (scratch / "job").write_text("# A new first line.\n" + OLD)
    again = race("--baseline=baseline", shell, "job")
    assert again.returncode == 0, again.stdout
    (scratch / "job").write_text("echo > tmp/other.$$\n" + OLD)
    done = race("--baseline=baseline", "--json", shell, "job")
    (new,) = (finding for finding in json.loads(done.stdout)["findings"] if not finding["known"])
    assert done.returncode == 1
    assert "/other." in new["path"]
