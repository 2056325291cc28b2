"""Asking 'hardshim status' in a private /etc, and following its advice."""

import json

from support.build import HARDSHIM
from support.process import run


def status(etc, *argv, prefix=()):
    """The exit status, and the report or else the error."""
    env = {"ASAN_OPTIONS": "verify_asan_link_order=0"}
    result = run([*prefix, HARDSHIM, "status", "--json", *argv], env=env, **etc.options())
    return result.returncode, json.loads(result.stdout) if result.stdout else result.stderr


def command_in(problem):
    return problem.rpartition("; run: ")[2]


def mend(etc, problem):
    """Runs a problem's command on the files that stand in for /etc."""
    run(["bash", "-c", command_in(problem).replace("/etc/", f"{etc.directory}/")], check=True)


def drop_in(*libraries):
    """As 'hardshim enable' writes it."""
    return (
        "# hardshim drop-in, format 1\n"
        "# Written by 'hardshim enable'. Put your own settings in another file.\n"
        f'[Service]\nEnvironment="LD_PRELOAD={" ".join(map(str, libraries))}"\n'
    )
