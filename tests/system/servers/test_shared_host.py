"""Apache's SymLinksIfOwnerMatch holds against a tenant who races it."""

import pytest

from support.build import RACEGUARD
from support.hosting import RACES, ask, logged, racing, shared_host

pytestmark = pytest.mark.root

BATCH = 2_000
BATCHES = 500  # on a busy machine the tenant may have no processor throughout one


@pytest.fixture(params=["prefork", "event"])
def mpm(request):
    return request.param


@pytest.fixture(params=[BATCH, pytest.param(100_000, marks=pytest.mark.long)])
def requests(request):
    return request.param


@pytest.fixture
def guarded(scratch, mpm):
    with shared_host(scratch, mpm, [RACEGUARD]) as apache:
        yield apache


@pytest.mark.parametrize("kind", RACES)
def test_without_the_guard_the_tenant_wins(scratch, mpm, kind, requests):
    with shared_host(scratch, mpm, []) as apache, racing(apache, kind) as request:
        tally = request(requests)
        print(f"{requests} requests: {tally.own} served, {tally.leaked} leaked")
        assert tally.leaked or any(request(BATCH).leaked for _ in range(BATCHES))


@pytest.mark.parametrize("kind", RACES)
def test_nothing_leaks(guarded, kind, requests):
    def refusals():
        return logged(guarded, event="swap", action="deny")

    with racing(guarded, kind) as request:
        tallies = [request(requests)]
        while not (refusals() and any(t.own for t in tallies)) and len(tallies) < BATCHES:
            tallies.append(request(BATCH))
    own, leaked = map(sum, zip(*tallies))
    print(f"{requests + BATCH * (len(tallies) - 1)} requests: {own} served, {leaked} leaked")
    assert leaked == 0 and own
    assert "/neighbour/" in refusals()[0]["target"]


@pytest.mark.parametrize("page", ["page", "to-page", "to-site/page"])
def test_a_tenants_own_links_are_served(guarded, page):
    assert ask(guarded.port, page, 100) == (100, 0)
    assert logged(guarded) == []


def test_a_tenant_cannot_switch_the_check_off(guarded):
    tenant = guarded.directory / "htdocs/tenant"
    (tenant / ".htaccess").touch()
    (tenant / ".htaccess").chmod(0o644)
    assert ask(guarded.port, "page", 1) == (1, 0)
    (tenant / ".htaccess").write_text("Options FollowSymLinks\n")
    assert ask(guarded.port, "page", 1) == (0, 0)


@pytest.mark.parametrize("preload", [[], [RACEGUARD]], ids=["control", "guarded"])
@pytest.mark.parametrize("kind", RACES)
def test_many_looks_between_the_check_and_the_open(scratch, mpm, kind, preload):
    with shared_host(scratch, mpm, preload) as apache:
        tenant = scratch / "htdocs/tenant"
        conditions = ""
        for number in range(300):
            (tenant / f"file{number}").touch()
            conditions += f"RewriteCond {tenant}/file{number} -f\n"
        (tenant / ".htaccess").write_text(f"RewriteEngine on\n{conditions}RewriteRule ^ -\n")
        (tenant / ".htaccess").chmod(0o644)
        with racing(apache, kind) as request:
            for _ in range(BATCHES):
                leaked = request(BATCH // 10).leaked
                if leaked or logged(apache, action="deny"):
                    break
        assert bool(leaked) == (not preload)
        assert bool(logged(apache, action="deny")) == bool(preload)
