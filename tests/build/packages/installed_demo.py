"""The scenes of tests/demo.py, for a system that has the packages and no build tree.

Without an argument, this is the demo itself with the installed libraries. With the name of the
system's event log, it preloads no guard, and prints which attacks succeed on the system as it is.
"""

import json
import runpy
import sys
from pathlib import Path

from support import build
from support.events import events
from support.ways import Deb

build.RAF, build.RACEGUARD, build.DOCTORED = (
    Path(Deb.directory, name)
    for name in ("libraf.so", "libraceguard-lite.so", "hardshim/libmktemp-doctored.so")
)


def attacks_that_succeed(log):
    import demo  # only now, as it copies the paths above

    # A guard that LD_PRELOAD did not name ignores the demo's HARDSHIM_LOG.
    demo.logged = lambda _, **wanted: events(log.read_text() if log.exists() else "", **wanted)
    flip = build.BUILD / "flip"
    source = build.SOURCE / "tests/victims/raceguard/flip.c"
    demo.run(["cc", "-D_GNU_SOURCE", source, "-o", flip], check=True)
    # Apache's workers must be the first to log, as the file is its creator's alone.
    host, apache, race = demo.run_host([], flip), demo.run_apache([]), demo.run_race([])
    assert apache.served == demo.REQUESTS
    assert host.own and (host.leaked or host.refusals), host
    return {
        "canary shared": apache.distinct_canaries < apache.processes,
        "file overwritten": race.overwritten,
        "neighbour's file served": host.leaked > 0,
    }


if sys.argv[1:]:
    print(json.dumps(attacks_that_succeed(Path(sys.argv[1]))))
else:
    runpy.run_module("demo", run_name="__main__")
