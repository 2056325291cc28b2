import os

import pytest


@pytest.fixture
def log(scratch):
    def write(contents):
        file = scratch / "log"
        file.write_bytes(os.fsencode(contents))
        file.chmod(0o600)
        return file

    return write
