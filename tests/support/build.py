"""Where the built libraries and test programs are."""

import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HARDSHIM_BUILD", SOURCE / "build")).resolve()

RAF = BUILD / "libraf/libraf.so"
RACEGUARD = BUILD / "libraceguard-lite/libraceguard-lite.so"
DOCTORED = BUILD / "libmktemp-doctored/libmktemp-doctored.so"
HARDSHIM = BUILD / "hardshim/hardshim-sanitized"
if not HARDSHIM.with_suffix(".p").exists():  # a cross build has no sanitizers
    HARDSHIM = BUILD / "hardshim/hardshim"


def victim(name):
    """A program built from tests/victims, such as victim("raf/fork_ways")."""
    return BUILD / "tests/victims" / name
