"""runs-diff beside pandas, DuckDB, TensorBoard and the import of scipy.stats."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.measure import ROOT, Cost, Figure, cost, script, total_megabytes

LINES, SCALARS = 1_000_000, 200_000

_LINE = (
    '{"step": %d, "loss": %.8f, "grad_norm": %.8f, "lr": %.6e, "acc": %.6f, '
    '"tokens_per_s": %.1f, "epoch": %d}\n'
)
_PANDAS = "import pandas, sys; held = [pandas.read_json(p, lines=True) for p in sys.argv[1:]]"
_DUCKDB = """import duckdb, sys
query = "select step, loss, grad_norm, lr from read_json(?, format='newline_delimited')"
held = [duckdb.execute(query, [p]).fetchnumpy() for p in sys.argv[1:]]"""
_ACCUMULATOR = """import sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
held = [EventAccumulator(p, size_guidance={"scalars": 0}).Reload() for p in sys.argv[1:]]"""


def write_journal(path: Path, lines: int, seed: int) -> Path:
    rng = np.random.default_rng(seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        for steps in np.array_split(np.arange(1, lines + 1), 100):
            done, noise = steps / lines, rng.random((4, len(steps)))
            columns = (
                *(
                    steps,
                    1 + 2 * np.exp(-5 * done) + noise[0] / 10,
                    1 + noise[1],
                    1e-3 * (1 - done),
                ),
                *(noise[2], 1e5 + 1e4 * noise[3], steps // 10_000),
            )
            file.writelines(_LINE % row for row in zip(*(c.tolist() for c in columns), strict=True))
    return path


def write_events(folder: Path, scalars: int, seed: int) -> Path:
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    folder.mkdir(parents=True)
    tags = ("train/loss", "train/grad_norm", "train/lr", "train/acc")
    with (folder / "events.out.tfevents.1.host").open("wb") as file:
        writer = RecordWriter(file)
        for index, value in enumerate(1 + np.random.default_rng(seed).random(scalars)):
            event = Event(wall_time=1.7e9 + index, step=index // len(tags))
            event.summary.value.add(tag=tags[index % len(tags)], simple_value=value)
            writer.write(event.SerializeToString())
    return folder


def _against(case: str, ours: Cost, peer: str, theirs: Cost, most: float) -> Figure:
    ratio = ours.seconds / theirs.seconds
    return Figure(case, f"{ours}; {peer} {theirs}; {ratio:.2f}×", f"≤ {most}×", ratio <= most)


def _growth(case: str, small: Cost, large: Cost) -> Figure:
    time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
    measured = f"{large}: time {time:.1f}×, memory {memory:.1f}×"
    return Figure(f"{case}, ten times the size", measured, "≤ 10×", max(time, memory) <= 10)


def figures(scratch: Path) -> Iterator[Figure]:
    ours, python = script("runs-diff"), [sys.executable, "-c"]
    examples = [ROOT / "assets" / "training" / arm for arm in ("baseline", "wider")]
    importing = cost([*python, "import scipy.stats"], 7)
    yield _against("the example runs", cost([*ours, *examples], 7), "import", importing, 0.75)

    paths = [write_journal(scratch / arm / "metrics.jsonl", LINES, ord(arm)) for arm in "ab"]
    case = f"two runs of {LINES:,} lines ({paths[0].stat().st_size / 1e6:.0f} MB each)"
    (scratch / "orjson.py").write_text("raise ImportError")
    plain = cost([*ours, *paths], variables={"PYTHONPATH": str(scratch)})
    pandas = cost([*python, _PANDAS, *paths])
    yield _against(f"{case}, without orjson", plain, "pandas", pandas, 0.6)
    total = total_megabytes([*ours, *paths], {"PYTHONPATH": str(scratch)})
    share = total / pandas.megabytes
    measured = f"{total:.0f} MB; {share:.2f}×"
    yield Figure("the same, memory of all processes together", measured, "≤ 0.2×", share <= 0.2)
    fast = cost([*ours, *paths], 5)
    yield _against("the same, with orjson", fast, "DuckDB", cost([*python, _DUCKDB, *paths], 5), 2)
    for path in paths:
        write_journal(path, 10 * LINES, ord(path.parent.name))
    yield _growth("JSON lines", fast, cost([*ours, *paths], 1))
    for path in paths:
        shutil.rmtree(path.parent)

    folders = [write_events(scratch / arm, SCALARS, ord(arm)) for arm in "ab"]
    events, accumulator = cost([*ours, *folders]), cost([*python, _ACCUMULATOR, *folders], 1)
    yield _against(
        f"two event files of {SCALARS:,} scalars", events, "TensorBoard", accumulator, 0.2
    )
    folders = [write_events(scratch / arm, 10 * SCALARS, ord(arm)) for arm in "cd"]
    yield _growth("event files", events, cost([*ours, *folders], 1))
