"""raf.h, in a program that links the library."""

import pytest

from support.build import victim
from support.process import run


@pytest.mark.parametrize(
    "use, output",
    [
        ("raf_fork", "renewed\n"),
        ("alone", "renewed\n"),
        ("child-of-threads", "renewed\n"),
        ("unseen-children", "3 canaries\n"),
        ("beside-thread", "EBUSY kept\n"),
        ("unrepairable", "EOPNOTSUPP kept\n"),
    ],
)
def test_linked_program(use, output):
    # Naming the library in LD_PRELOAD is what makes HARDSHIM_LOG count.
    result = run([victim("raf/linked"), use], ["libraf.so"])
    assert (result.returncode, result.stdout, result.stderr) == (0, output, "")


def test_linking_alone_is_enough():
    result = run([victim("raf/linked"), "raf_fork"])
    assert (result.returncode, result.stdout) == (0, "renewed\n")
