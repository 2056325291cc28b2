"""Results as Markdown tables."""

import re
from pathlib import Path
from typing import Any

from bench import guessing
from bench.measure import Row

SIDES = {
    "none": "No preload",
    "paper": "Paper's design",
    "memchr": "`memchr`",
    "reading": "Reading that memory",
    "bubblewrap": "Bubblewrap",
    "ours": "Ours",
    "hardened": "Ours, `hardened`",
}
# A heading, the unit of the floor's column, and what to divide a sample by for it.
SECTIONS = {
    "work": ("Real work", "ms", 1e6),
    "targets": ("Processes", "µs", 1e3),
    "apache": ("Apache", "µs", 1e3),
    "shared-host": ("A shared host", "µs", 1e3),
    "kernel": ("A real build", "s", 1),
    "calls": ("Single calls", "µs", 1e3),
    "strict": ("Strict mode", "µs", 1e3),
    "stack": ("Stack depth", "µs", 1e3),
    "scan": ("The memory scan", "ms", 1e6),
    "untouched": ("The memory scan of untouched pages", "µs", 1e3),
    "coroutines": ("Coroutine hosts", "µs", 1e3),
    "threads": ("Threads", "µs", 1e3),
    "race": ("Watching for races", "s", 1),
    "jail": ("The jail", "µs", 1e3),
    "jail-start": ("Starting a jail", "ms", 1e6),
    "txn": ("Inside a transaction", "ms", 1e6),
    "txn-copy": ("Begin and commit", "ms", 1e6),
}


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _ratio(row: Row, side: str) -> str:
    if side not in row["ratio"]:
        return ""
    median, low, high = row["ratio"][side]
    interval = f" ({low:.3f}–{high:.3f})" if side == "ours" else ""
    return f"{median:.3f}{interval}"


def _result(row: Row) -> str:
    return str(row["result"]).replace("missed", "**missed**")


def _table(rows: list[Row], unit: str, divisor: float) -> str:
    sides = [side for side in SIDES if any(side in row["ratio"] for row in rows)]
    header = ["Work", "Rounds", f"Floor, {unit}", *(SIDES[side] for side in sides)]
    header += rows[0].get("notes", {})
    if "result" in rows[0]:
        header += ["Target", "Result"]
    body = []
    for row in rows:
        floor = row["median"]["floor"] / divisor
        cells = [row["work"], str(row["rounds"]), f"{floor:,.{2 if floor < 100 else 0}f}"]
        cells += [_ratio(row, side) for side in sides]
        cells += row.get("notes", {}).values()
        if "result" in row:
            cells += [row["target"], _result(row)]
        body.append(cells + [""] * (len(header) - len(cells)))
    return _markdown(header, body)


def _counts(rows: list[Row]) -> str:
    body = [[row["work"], *map(str, row["counts"].values()), _result(row)] for row in rows]
    return _markdown(["Work", *rows[0]["counts"], "Result"], body)


def _tables(results: dict[str, Any]) -> dict[str, str]:
    """By heading."""
    tables = {
        title: _table(results[name], unit, divisor)
        for name, (title, unit, divisor) in SECTIONS.items()
        if results.get(name)
    }
    if "no-scan" in results:
        tables["Programs that need no scan"] = _counts(results["no-scan"])
    return tables


def _guessing(result: Row) -> str:
    tries, found = result["tries"], "found it" if result["guarded_found"] else "did not find it"
    header = ["Bits", "Attack", "Worst case", "Mean", "Mean with libraf", "Factor"]
    return (
        f"Unprotected, {len(tries)} runs found the canary in {min(tries):,} to {max(tries):,} "
        f"tries, with a mean of {result['mean']:,.0f};\n"
        f"the model's is {guessing.RANDOM_BYTES * 257 / 2:.0f}. "
        f"Under libraf, {result['guarded_tries']:,} tries {found}.\n\n"
        f"The paper's table I, in tries (calculated):\n\n{_markdown(header, guessing.table())}"
    )


def markdown(results: dict[str, Any]) -> str:
    parts = [f"## {title}\n\n{table}" for title, table in _tables(results).items()]
    if "guessing" in results:
        parts.append(f"## Guessing the canary\n\n{_guessing(results['guessing'])}")
    return "\n\n".join([results["machine"], *parts]) + "\n"


def publish(results: dict[str, Any], manual: Path) -> None:
    """The manual chooses its rows, by their first cell. The text around them is left to you."""
    text = manual.read_text()
    for row in (row for name in SECTIONS for row in results.get(name, [])):
        cells = [row["work"], _ratio(row, "ours"), _ratio(row, "hardened")]
        if old := re.search(rf"^\| {re.escape(row['work'])} \|.*", text, re.M):
            cells = cells[: old[0].count("|") - 1]
            text = f"{text[: old.start()]}| {' | '.join(cells)} |{text[old.end() :]}"
    manual.write_text(text)
