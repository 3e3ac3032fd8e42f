"""sweep-stats on two sweeps of 15 runs, beside a loop that parses every line."""

import json
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Cost, Figure, cost, script

MEGABYTES = 20
_PARSE_EVERY_LINE = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).glob("*/*/events.jsonl"):
    with path.open() as file:
        footers = [record for record in map(json.loads, file) if record.get("_footer")]
"""


def _write_sweeps(folder: Path, megabytes: int, *, hollow: bool = False) -> None:
    """`hollow` leaves all but the first and last megabyte of events as a hole in the file."""
    chance = random.Random(0)
    events = (
        {"tick": tick, "kind": "moved", "agent": tick % 97, "to": [chance.random(), tick % 64]}
        for tick in range(15_000)
    )
    lines = "".join(json.dumps(event) + "\n" for event in events).encode()
    megabyte = lines[: lines.rindex(b"\n", 0, 10**6) + 1]
    for sweep in ("sweep", "baseline"):
        for run in range(15):
            path = folder / sweep / f"{run // 3}-{run % 3}" / "events.jsonl"
            path.parent.mkdir(parents=True)
            footer = {f"metric_{index}": chance.gauss(100, 10) for index in range(40)}
            with path.open("wb") as file:
                file.write(json.dumps({"_header": True, "seed": run // 3}).encode() + b"\n")
                for index in range(megabytes):
                    if hollow and 0 < index < megabytes - 1:
                        file.seek(len(megabyte), os.SEEK_CUR)
                    else:
                        file.write(megabyte)
                file.write(json.dumps({"_footer": True, **footer}).encode() + b"\n")


def _ours(folder: Path) -> Cost:
    return cost([*script("sweep-stats"), folder / "sweep", "--vs", folder / "baseline"], repeats=1)


def figures(scratch: Path) -> Iterator[Figure]:
    small, large = scratch / "small", scratch / "large"
    _write_sweeps(small, MEGABYTES)
    _write_sweeps(large, 10 * MEGABYTES, hollow=True)
    loop = cost([sys.executable, "-c", _PARSE_EVERY_LINE, small], repeats=1)
    # In turns, so that a busy moment slows both sizes alike.
    turns = [(_ours(small), _ours(large)) for _ in range(9)]
    ours, tenfold = (min(costs, key=lambda one: one.seconds) for costs in zip(*turns, strict=True))
    speedup, growth = loop.seconds / ours.seconds, tenfold.seconds / ours.seconds
    yield Figure(
        f"30 runs of {MEGABYTES} MB, against `json.loads` on every line",
        f"{ours} against {loop}: {speedup:.1f}× faster",
        "≥ 10× faster",
        speedup >= 10,
    )
    yield Figure(
        f"30 runs of {10 * MEGABYTES} MB (sparse files)",
        f"{tenfold}: {growth:.2f}× the time",
        "flat: ≤ 1.2×",
        growth <= 1.2,
    )
