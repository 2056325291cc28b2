import pytest

from support.build import RACEGUARD
from support.etc import Etc
from support.events import events
from support.process import PYTHON, run
from support.site import Site


@pytest.fixture
def site(scratch):
    site = Site(scratch)
    site.tmp = site.directory(scratch / "tmp", mode=0o1777)
    return site


@pytest.fixture
def objections(site, public):
    """Runs Python code, and returns the rules that refused. It must fail just if one did."""
    library = public(RACEGUARD)

    def attempt(code, conf="raceguard.level = hardened", uid=None, cwd=site.root, beside=()):
        argv = [PYTHON, "-Ic", f"import os, shutil, socket, subprocess\n{code}"]
        result = run(argv, [library, *beside], cwd=cwd, **Etc(site.root, conf).options(uid))
        found = events(result.stderr)
        refused = any(event["action"] != "audit" for event in found)
        assert (result.returncode != 0) == refused, result.stderr
        return [f"{event['event']} {event['action']}".removesuffix(" deny") for event in found]

    return attempt


@pytest.fixture(params=["standard", "hardened"])
def refuses(request, objections):
    """At `standard` the attack works, which is the control."""

    def check(rule, code, **options):
        found = objections(code, f"raceguard.level = {request.param}", **options)
        assert found == ([rule] if request.param == "hardened" else [])

    return check
