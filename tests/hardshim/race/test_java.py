"""Java's lines, its own folder in /tmp, and its readable temporary files."""

import json

import pytest

from support.build import HARDSHIM
from support.process import run

JOB = """package org.x;
import java.io.*;
import java.nio.file.*;
public class Job {
    public static void main(String[] arguments) throws IOException {
        File file = arguments[0].equals("io") ? File.createTempFile("job", null)
                                              : Files.createTempFile("job", null).toFile();
        Files.write(file.toPath(), new byte[1]);
        file.delete();
    }
}
"""


@pytest.mark.parametrize("package, rules", [("io", ["readable-data"]), ("nio", [])])
def test_a_temporary_file(scratch, package, rules):
    source = scratch / "src/main/java/org/x/Job.java"
    source.parent.mkdir(parents=True)
    source.write_text(JOB)
    (scratch / "tmp").mkdir()
    (scratch / "tmp").chmod(0o1777)
    java = ["java", "-XX:TieredStopAtLevel=1", "-Djava.io.tmpdir=tmp", source, package]
    done = run([HARDSHIM, "race", "--json", *java], cwd=scratch, umask=0o022)
    findings = json.loads(done.stdout)["findings"]
    assert (done.returncode, [each["rule"] for each in findings]) == (len(rules), rules)
    for each in findings:
        assert (scratch / each["file"], each["line"], each["language"]) == (source, 6, "java")
        assert "Files.createTempFile" in each["fix"]
