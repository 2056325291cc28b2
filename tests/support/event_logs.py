"""Making up logs, and running `hardshim events` on them."""

import json
import subprocess

from support.build import HARDSHIM
from support.process import run

LINK, TARGET = "/srv/app/current", "/srv/site"
EXCEPTION = f"raceguard.link = {LINK} -> {TARGET}"


def line(**changes):
    fields = {"guard": "raceguard", "event": "foreign-link", "action": "audit", "pid": 7, "uid": 0}
    fields |= {"executable": "/usr/bin/tool", "path": f"{LINK}/f", "link": LINK, "target": TARGET}
    fields |= {"time": 1000} | changes
    return " ".join(f"{key}={value}" for key, value in fields.items() if value is not None) + "\n"


def events(*arguments, **options):
    done = run([HARDSHIM, "events", *arguments], **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def summary(*arguments, **options):
    return json.loads(events("--json", *arguments, **options))


def active(text):
    return [each for each in text.split("\n") if each and not each.startswith("#")]


def binding(source, target):
    return lambda: subprocess.run(["mount", "--bind", source, target], check=True)
