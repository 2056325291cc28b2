"""A stream that the guard opened is the stream that libc would have made."""

import os

import pytest

from support.build import RACEGUARD, victim
from support.process import run

MODES = """w w+ a a+ ab wb+ we ae wx ax wc wm w+m wce w,ccs=UTF-16LE a,ccs=UTF-8 w,ccs=euc-jp
    w,ccs=nonsense wbbbbbx wbbbbbbx wbbbb+ wbbbbbb+ r r+ rm z w,x w,e r,+""".split()


@pytest.mark.parametrize("function", ["fopen", "freopen"])
@pytest.mark.parametrize("mode", MODES)
def test_stream_state(spool, function, mode):
    def outcome(name, preload):
        done = run([victim("raceguard/stream_state"), function, spool / name, mode], preload)
        assert done.stdout.startswith("errno=")
        if preload and os.environ.get("HARDSHIM_WITHOUT_OPENAT2"):  # the documented difference
            done.stdout = done.stdout.replace("nofollow=1", "nofollow=0")
        return done.stdout, done.stderr, done.returncode, (spool / name).read_bytes()

    assert outcome("guarded", [RACEGUARD]) == outcome("plain", [])
