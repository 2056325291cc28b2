import os
import re
from pathlib import Path

import pytest

from support.build import DOCTORED, RACEGUARD, RAF, victim
from support.events import events
from support.process import run
from support.race import paused

ON = {"HARDSHIM_BACKTRACE": 1}


def functions(event):
    return [re.match(r"\w*", frame)[0] for frame in event["backtrace"].split(" < ")]


def test_refusal_names_the_function_that_opened_the_file(puppet, race):
    program = puppet(env=ON)
    assert race(program) == "EEXIST"
    [event] = program.events()
    assert "create_by_name" in functions(event)[:2]
    assert "main" in functions(event)[1:]


def test_stop_names_the_function_that_picked_the_name(scratch):
    with paused([victim("tempfile/mktemp_then_open"), scratch], env=ON) as race:
        pass
    [event] = events(race.result.stderr)
    assert functions(event)[0] == "main"


@pytest.mark.parametrize("value, wanted", [("1", True), ("0", False), (None, False), ("2", False)])
def test_libunwind_is_loaded_only_on_request(puppet, race, value, wanted):
    program = puppet(env={"HARDSHIM_BACKTRACE": value})
    race(program)
    [event] = program.events(event="appeared")
    assert ("backtrace" in event) == wanted
    assert ("libunwind" in Path(f"/proc/{program.process.pid}/maps").read_text()) == wanted


def test_backtrace_leaves_no_descriptor_and_no_child(puppet, race):
    program = puppet(env=ON)
    race(program)
    assert "main" in functions(program.events()[0])
    pid = program.process.pid
    assert sorted(os.listdir(f"/proc/{pid}/fd")) == ["0", "1", "2"]
    assert run(["sh", "-c", f"grep -lx 'PPid:.{pid}' /proc/[0-9]*/status"]).stdout == ""


@pytest.mark.parametrize("library", [RAF, RACEGUARD, DOCTORED], ids=lambda path: path.name)
def test_libunwind_is_never_linked(library):
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run(["readelf", "-d", library]).stdout)
    assert "libc.so.6" in needed
    assert not [name for name in needed if "unwind" in name]
