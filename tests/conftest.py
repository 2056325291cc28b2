import os
import shutil
import signal
import sys
import tempfile
import threading
from pathlib import Path

import pytest

if sys.version_info < (3, 9):  # noqa: UP036
    raise pytest.UsageError(f"the tests need Python 3.9 or later, not {sys.version.split()[0]}")

# The setting `pythonpath` would need pytest 7.
sys.path.insert(0, str(Path(__file__).parent))
from support.build import HARDSHIM  # noqa: E402

pytest_plugins = ["pytest_hardshim.plugin"]


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the long suites")


def pytest_configure(config):
    config.option.hardshim = config.option.hardshim or HARDSHIM


def pytest_sessionstart():
    """Programs would inherit a blocked signal, or one ignored as under "&" or nohup. A handler that
    does nothing is not inherited. Python ignores two signals itself, but not in its children."""
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("long")])
        items[:] = [i for i in items if not i.get_closest_marker("long")]


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skipped test is a failure in CI: {report.longrepr}"


@pytest.fixture(autouse=True)
def fail_instead_of_hanging(request):
    # xdist now and then runs a worker's tests outside its main thread, where no handler can be set.
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test hung"))
    signal.alarm(7200 if request.node.get_closest_marker("long") else 300)
    yield
    signal.alarm(0)


@pytest.fixture
def scratch():
    """A short-named directory that other uids can enter, deleted with all it holds."""
    path = Path(tempfile.mkdtemp(prefix="hs-")).resolve()
    path.chmod(0o755)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def public(scratch):
    """Copies a built file to where other uids can read it; the checkout may be private."""
    directory = scratch / "public"
    directory.mkdir(0o755)
    return lambda file: Path(shutil.copy(file, directory))
