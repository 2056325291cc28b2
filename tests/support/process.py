"""Running programs in a clean environment, with or without our libraries."""

import os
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


def _arguments(argv, preload, env, options):
    defaults = {
        "env": environment(preload, **(env or {})),
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "text": True,
        "errors": "surrogateescape",
    }
    if "input" not in options:
        defaults["stdin"] = subprocess.DEVNULL
    return _emulated(defaults | options | {"args": list(map(str, argv))})


def _emulated(arguments):
    """With HARDSHIM_EMULATOR=qemu-aarch64, that runs the programs that were built for aarch64."""
    emulator, program = os.environ.get("HARDSHIM_EMULATOR"), arguments["args"][0]
    if emulator and os.path.isfile(program) and _machine(program) != _machine(PYTHON):
        preload = arguments["env"].pop("LD_PRELOAD", "")
        arguments["args"][:0] = [emulator, "-E", f"LD_PRELOAD={preload}"]
    return arguments


def _machine(program):
    with open(program, "rb") as file:
        header = file.read(20)
    return header[18:] if header.startswith(b"\x7fELF") else _machine(PYTHON)


def run(argv, preload=(), env=None, timeout=TIMEOUT, **options):
    done = subprocess.run(timeout=timeout, **_arguments(argv, preload, env, options))
    assert not SANITIZER_REPORT.search(str(done.stderr)), done.stderr
    return done


def start(argv, preload=(), env=None, **options):
    return subprocess.Popen(**_arguments(argv, preload, env, options))
