"""Running programs in a clean environment, with or without our libraries."""

import re
import subprocess

PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
PYTHON = "/usr/bin/python3"
TIMEOUT = 120
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|:\d+: runtime error: ")

# Ids that own nothing on the machine. They need no account.
STRANGER = 54321
OTHER_STRANGER = 54322


def environment(preload=(), **variables):
    """Events go to stderr, so that no test writes to the machine's syslog."""
    env = {"PATH": PATH, "LC_ALL": "C", "HARDSHIM_LOG": "stderr"}
    if preload:
        env["LD_PRELOAD"] = " ".join(map(str, preload))
    env.update(variables)
    return {name: str(value) for name, value in env.items() if value is not None}


def as_user(uid):
    """Arguments for run() or start() that drop root."""
    return {"user": uid, "group": uid, "extra_groups": []}


def _options(preload, env, options):
    defaults = {
        "env": environment(preload, **(env or {})),
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "text": True,
        "errors": "surrogateescape",
    }
    if "input" not in options:
        defaults["stdin"] = subprocess.DEVNULL
    return defaults | options


def run(argv, preload=(), env=None, timeout=TIMEOUT, **options):
    done = subprocess.run(list(map(str, argv)), timeout=timeout, **_options(preload, env, options))
    assert not SANITIZER_REPORT.search(str(done.stderr)), done.stderr
    return done


def start(argv, preload=(), env=None, **options):
    return subprocess.Popen(list(map(str, argv)), **_options(preload, env, options))
