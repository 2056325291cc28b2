import pytest

from support.apache import Apache
from support.web import PAGE, Load, ab, fetch

REQUESTS = 2000
ALL_SERVED = Load(complete=REQUESTS, failed=0)


@pytest.mark.parametrize("mpm", ["prefork", "event"])
def test_start_and_graceful_restart(scratch, mpm, preload, check_canaries, check_log):
    with Apache(scratch, mpm, preload) as apache:
        assert fetch(apache.port) == PAGE
        assert ab(apache.port, REQUESTS) == ALL_SERVED
        first = check_canaries(apache.pid, at_least=1 + apache.workers)

        apache.graceful()
        assert ab(apache.port, REQUESTS) == ALL_SERVED
        check_canaries(apache.pid, at_least=1 + 2 * apache.workers, earlier=first)
    check_log(apache.log)


def test_workers_replaced_under_load(scratch, preload, check_log):
    """Each worker leaves through frames that it inherited, and another is forked."""
    directives = "MaxConnectionsPerChild 400\nCustomLog served-by %P\n"
    with Apache(scratch, "prefork", preload, directives=directives) as apache:
        assert ab(apache.port, REQUESTS) == ALL_SERVED
    assert len(set((scratch / "served-by").read_text().split())) > apache.workers
    check_log(apache.log)


def test_error_pages_count_as_failed_requests(scratch):
    with Apache(scratch, directives="<Location />\nRequire all denied\n</Location>\n") as apache:
        assert ab(apache.port, 20) == Load(complete=20, failed=20)
