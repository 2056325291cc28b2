"""Guessing the canary of our own overflowing server, a byte at a time."""

from support.build import RAF
from support.canary import canary_of
from support.guessing import guess_canary, server


def test_unprotected_canary_falls_within_1792_tries():
    with server([]) as (pid, survives):
        found, _ = guess_canary(survives, 1792)
        assert found == canary_of(pid)


def test_libraf_yields_nothing_in_20000_tries():
    with server([RAF]) as (_, survives):
        found, longest = guess_canary(survives, 20_000)
    assert found is None
    # One byte is right by luck every 256 tries, but tells nothing about the next child.
    assert longest <= 5
