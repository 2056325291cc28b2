"""Which files may use which. A .c file and its header count as one."""

import graphlib
import os
import re

import pytest

from support.build import SOURCE

COMMON = ["common/sys", "common/fs", "common/config", "common/log", "common/preload"]
GUARD = [f"libraceguard-lite/{folder}" for folder in ("names", "rules", "guard", "wrappers")]
SHARED = ["hardshim/util", "hardshim/host"]
SUBCOMMANDS = [f"hardshim/{main.parent.name}" for main in SOURCE.glob("hardshim/*/main.c")]
# A folder may use itself and those that come before it on one of these lines.
STACKS = [
    [*COMMON, *GUARD, "libraceguard-lite"],
    [*COMMON, "libraf"],
    [*COMMON, "libmktemp-doctored"],
    [*COMMON, *GUARD[:-1], "hardshim/scan"],
    *([*COMMON, "libtxn", *SHARED, subcommand, "hardshim"] for subcommand in SUBCOMMANDS),
]
FOLDERS = sorted({folder for stack in STACKS for folder in stack}, key=len, reverse=True)

COMMENT = re.compile(r"/\*.*?\*/", re.S)
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.*)[">]', re.M)
DECLARATION = re.compile(r"^(?!static|typedef)\w[^;{}=\n]*\b(\w+)\([^;{}]*\);", re.M)
DEFINITION = re.compile(r"^(?!static)\w[^;{}=\n]*\b(\w+)\([^;{}]*\)\n\{", re.M)


def sources(top):
    parts = {folder.split("/")[0] for folder in FOLDERS}
    files = [file for part in parts for file in top.glob(f"{part}/**/*.[ch]")]
    return {str(file.relative_to(top)): COMMENT.sub("", file.read_text()) for file in files}


def unit(file):
    return os.path.splitext(file)[0]


def included_by(file, texts):
    """Our own files, whether they are named from the top or from the including file's folder."""
    for name in INCLUDE.findall(texts[file]):
        places = [
            os.path.normpath(os.path.join(start, name)) for start in (os.path.dirname(file), "")
        ]
        yield from [place for place in places if place in texts][:1]


def seen_by(file, texts):
    """The files that `file` includes, directly or not."""
    seen, waiting = set(), [file]
    while waiting:
        new = set(included_by(waiting.pop(), texts)) - seen
        seen |= new
        waiting += new
    return seen


def includes(top):
    texts, graph = sources(top), {}
    for file in texts:
        used = set(map(unit, included_by(file, texts)))
        graph.setdefault(unit(file), set()).update(used - {unit(file)})
    return graph


def uses(top):
    """The includes, and the calls that they hide: a header may declare another file's function."""
    texts, graph = sources(top), includes(top)
    seen = {file: seen_by(file, texts) for file in texts if file.endswith(".c")}
    defined = {file: set(DEFINITION.findall(texts[file])) for file in seen}
    for header in (file for file in texts if file.endswith(".h")):
        readers = [file for file in seen if header in seen[file]]
        own = defined.get(unit(header) + ".c", set())
        for function in set(DECLARATION.findall(texts[header])) - own:
            definers = {file for file in readers if function in defined[file]}
            for user in set(readers) - definers:
                if re.search(rf"(?<!\.)(?<!->)\b{function}\b", texts[user]):
                    graph[unit(user)].update(set(map(unit, definers)) - {unit(user)})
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


def test_no_header_hides_a_circle_of_calls():
    graph = uses(SOURCE)
    assert "hardshim/run/main" in graph["hardshim/main"]
    assert circle(graph) == []


def write(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)


@pytest.mark.parametrize(
    "lines, check",
    [
        ({"common/fs/a.c": '"common/log/b.h"'}, upward),
        ({"common/fs/a.c": '"../log/b.h"'}, upward),
        ({"libraf/a.c": '"libtxn/b.h"'}, upward),
        ({"hardshim/jail/a.c": '"hardshim/race/b.h"'}, upward),
        ({"hardshim/util/a.c": '"hardshim/host/b.h"'}, upward),
        ({"common/a.c": '"common/sys/b.h"'}, upward),
        ({"libraf/a.c": '"libraf/b.h"', "libraf/b.c": '"libraf/a.h"'}, circle),
        ({"libraf/a.c": '"b.h"', "libraf/b.c": '"a.h"'}, circle),
        ({"libraf/a.c": "<libraf/b.h>", "libraf/b.c": '"libraf/a.c"'}, circle),
    ],
)
def test_a_fault_would_be_noticed(tmp_path, lines, check):
    headers = ["common/log/b.h", "common/sys/b.h", "libtxn/b.h", "libraf/a.h", "libraf/b.h"]
    headers += ["hardshim/race/b.h", "hardshim/host/b.h"]
    write(tmp_path, dict.fromkeys(headers, ""))
    write(tmp_path, {name: f"#include {header}\n" for name, header in lines.items()})
    assert check(includes(tmp_path))


def test_a_circle_through_a_shared_header_would_be_noticed(tmp_path):
    files = {
        "libraf/a.h": "void a(void);\nvoid b(void);\n",
        "libraf/a.c": '#include "libraf/a.h"\nvoid a(void)\n{\n    b();\n}\n',
        "libraf/b.c": '#include "libraf/a.h"\nvoid b(void)\n{\n    a();\n}\n',
    }
    write(tmp_path, files)
    assert circle(includes(tmp_path)) == []
    assert set(circle(uses(tmp_path))) == {"libraf/a", "libraf/b"}
