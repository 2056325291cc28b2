"""Reading event lines back."""

from __future__ import annotations

import os
import re

FIELD = re.compile(r'([a-z_]+)=("(?:[^"\\]|\\.)*"|[^ "]+)(?: |$)')
ESCAPE = re.compile(rb"\\(?:x([0-9a-f]{2})|(.))")


def _unquote(value: str) -> str:
    if not value.startswith('"'):
        return value
    raw = ESCAPE.sub(lambda m: m[2] or bytes([int(m[1], 16)]), value[1:-1].encode("ascii"))
    return os.fsdecode(raw)


def parse(line: str) -> dict[str, str]:
    if FIELD.sub("", line):
        raise ValueError(f"not key=value pairs: {line!r}")
    return {key: _unquote(value) for key, value in FIELD.findall(line)}


def events(output: str, **wanted: str) -> list[dict[str, str]]:
    """The events in a program's output whose fields have the wanted values."""
    found = map(parse, re.findall(r"guard=\S+ event=.*", output))
    return [event for event in found if wanted.items() <= event.items()]
