"""What pytest loads: the fixture, and the ways to say where hardshim is."""

from __future__ import annotations

import os

import pytest

from .command import Hardshim


def pytest_addoption(parser: pytest.Parser) -> None:
    meaning = "the hardshim command, or its build directory or prefix (default: search PATH)"
    parser.addoption("--hardshim", metavar="PLACE", help=meaning)
    parser.addini("hardshim", meaning)


@pytest.fixture(scope="session")
def hardshim(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> Hardshim:
    """Finds file races, holds their windows open, and runs commands under the guards."""
    scratch = tmp_path_factory.getbasetemp()
    place = pytestconfig.getoption("hardshim") or os.environ.get("PYTEST_HARDSHIM")
    if place:
        return Hardshim(pytestconfig.invocation_params.dir / place, scratch)
    configured = pytestconfig.getini("hardshim")
    return Hardshim(pytestconfig.rootpath / configured if configured else None, scratch)
