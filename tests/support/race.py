"""The plugin's handshake, for any build of the libraries and in the tests' clean environment.

with paused([victim("tempfile/mktemp_then_open"), directory], [RACEGUARD]) as race:
    race.name.symlink_to(target)
assert race.result.returncode == 1
"""

from pathlib import Path

from pytest_hardshim.window import held
from support.build import DOCTORED
from support.process import TIMEOUT, start


def paused(argv, preload=(), env=None, match=None, **options):
    """As the fixture's hold(), but it needs no command, which the other platforms lack.

    The doctored library goes last in LD_PRELOAD, unless `preload` already has a copy of it.
    Other options are those of process.start().
    """
    if DOCTORED.name not in [Path(library).name for library in preload]:
        preload = [*preload, DOCTORED]

    def launch(variables, **more):
        return start(argv, preload, variables | (env or {}), **options, **more)

    return held(launch, match, None, TIMEOUT)
