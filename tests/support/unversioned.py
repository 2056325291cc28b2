"""Programs that name libtxn.so in DT_NEEDED, and use libraf's functions without a version."""

from support.build import SOURCE
from support.process import run

STUBS = {
    "raf": "int raf_fork(void) { return -1; } int raf_renew_canary(void) { return -1; }",
    "txn": "int txn_begin(void) { return -1; } int txn_commit(void) { return -1; }",
}

# Commits an empty transaction on its argument.
PROGRAM = r"""
#include <raf.h>
#include <stdio.h>
#include <txn.h>

int main(int argc, char **argv)
{
    printf("renew %d, commit %d\n", raf_renew_canary(), txn_commit(txn_begin(argv[argc - 1])));
}
"""
SUCCESS = "renew 0, commit 0\n"


def compile_c(text, output, *options):
    argv = ["gcc", f"-I{SOURCE}/include", "-o", output, "-xc", "-", "-xnone", *options]
    run(argv, input=text, check=True)
    return output


def unversioned_program(directory):
    """Links PROGRAM against stubs that have no versions, and deletes the stubs."""
    stubs = [
        compile_c(text, directory / f"lib{name}.so", "-shared", f"-Wl,-soname,lib{name}.so")
        for name, text in STUBS.items()
    ]
    program = compile_c(PROGRAM, directory / "unversioned", *stubs)
    for stub in stubs:
        stub.unlink()
    return program
