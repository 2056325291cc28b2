"""Which files may include which. A .c file and its header count as one."""

import graphlib
import re

import pytest

from support.build import SOURCE

COMMON = ["common/sys", "common/fs", "common/config", "common/log", "common/preload"]
GUARD = [f"libraceguard-lite/{folder}" for folder in ("names", "rules", "guard", "wrappers")]
# A folder may use itself and those that come before it on one of these lines.
STACKS = [
    [*COMMON, *GUARD, "libraceguard-lite"],
    [*COMMON, "libraf"],
    [*COMMON, "libmktemp-doctored"],
    [*COMMON, "libtxn", "hardshim"],
]
FOLDERS = sorted({folder for stack in STACKS for folder in stack}, key=len, reverse=True)


def includes(top):
    graph = {}
    for file in (
        file
        for part in {f.split("/")[0] for f in FOLDERS}
        for file in top.glob(f"{part}/**/*.[ch]")
    ):
        name = str(file.relative_to(top).with_suffix(""))
        used = set(re.findall(r'^#\s*include "(.*/.*)\.h"', file.read_text(), re.M))
        graph.setdefault(name, set()).update(used - {name})
    return graph


def folder_of(name):
    return next((folder for folder in FOLDERS if name.startswith(folder + "/")), None)


def may_use(user, used):
    return any(used in stack[: stack.index(user) + 1] for stack in STACKS if user in stack)


def upward(graph):
    pairs = [(user, used) for user in graph for used in graph[user]]
    return [pair for pair in pairs if not may_use(*map(folder_of, pair))]


def circle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def test_no_include_goes_upward_or_into_another_library():
    graph = includes(SOURCE)
    assert "common/sys/sys" in graph["common/fs/walk"]
    assert upward(graph) == []


def test_no_files_include_each_other_in_a_circle():
    assert circle(includes(SOURCE)) == []


@pytest.mark.parametrize(
    "files, check",
    [
        ({"common/fs/a.c": "common/log/b.h"}, upward),
        ({"libraf/a.c": "libtxn/b.h"}, upward),
        ({"common/a.c": "common/sys/b.h"}, upward),
        ({"libraf/a.c": "libraf/b.h", "libraf/b.c": "libraf/a.h"}, circle),
    ],
)
def test_a_fault_would_be_noticed(tmp_path, files, check):
    for name, header in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{header}"\n')
    assert check(includes(tmp_path))
