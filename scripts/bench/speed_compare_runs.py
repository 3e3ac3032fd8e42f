"""compare-runs on a thousand runs, and on ten times as many."""

import json
import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import product
from pathlib import Path

from bench.measure import Figure, cost, script

RUNS = 1000
_SHAPES = ("Flask API over SQLite", "FastAPI with SQLAlchemy and SQLite", "Flask, in-memory store")
_EVIDENCE = "`app.py:12` handles the request and `test_app.py:40` checks the response. " * 4
_SOURCE_FILES = 8


def _write_run(run: Path, factors: dict[str, str], draw: random.Random) -> None:
    passed = draw.choice([12, 12, 11, 7])
    rows = "".join(
        f"| R{n + 1} | A need | {'✓ implemented' if n < passed else '✗ missing'} | {_EVIDENCE} |\n"
        for n in range(12)
    )
    finding = {"id": "F1", "kind": "lint_warning", "severity": "low", "evidence": _EVIDENCE}
    contents = {
        "evaluation.md": (
            f"## Summary\n\n- **Status:** ok\n- **Requirements:** {passed}/12 implemented\n"
            f"- **Tests:** {draw.randint(3, 60)} passed / 0 failed / 0 skipped\n- **Build:** pass\n"
            f"\n| ID | Requirement | Status | Evidence |\n|-|-|-|-|\n{rows}\n## Notes\n\n"
            + "The evaluator's remarks run on for a line or so.\n"
            * 50
        ),
        "findings.jsonl": f"{json.dumps(finding)}\n" * 5,
        "_meta.json": json.dumps({"run_config": factors}),
        "stack.json": json.dumps(factors),
        "scores.json": json.dumps({"test_coverage": 0.9}),
        "summary/index.md": f"- **Shape:** {draw.choice(_SHAPES)}\n",
        "requirements.txt": "pytest\nhttpx\n",
        **{f"module{n}.py": "" for n in range(_SOURCE_FILES)},
    }
    (run / "summary").mkdir(parents=True)
    for name, text in contents.items():
        (run / name).write_text(text, encoding="utf-8")


def _experiment(root: Path, runs: int) -> Path:
    draw = random.Random(0)
    root.mkdir()
    with closing(sqlite3.connect(root / "retort.db")) as database, database:
        database.execute("CREATE TABLE experiment_runs (id, replicate, status, run_config_json)")
        database.execute("CREATE TABLE run_results (run_id, metric_name, value)")
        design = product(range(10), range(5), range(runs // 250), range(1, 6))
        for row, (*levels, replicate) in enumerate(design):
            factors = dict(zip(("language", "model", "prompt"), map(str, levels), strict=True))
            cell = "_".join(map("=".join, factors.items()))
            _write_run(root / "runs" / cell / f"rep{replicate}", factors, draw)
            database.execute(
                "INSERT INTO experiment_runs VALUES (?, ?, 'completed', ?)",
                (row, replicate, json.dumps(factors)),
            )
            database.executemany(
                "INSERT INTO run_results VALUES (?, ?, ?)",
                [(row, name, draw.uniform(1, 9)) for name in ("_tokens", "_cost_usd")],
            )
    return root


def figures(scratch: Path) -> Iterator[Figure]:
    command = script("compare-runs")
    usual = cost([*command, _experiment(scratch / "usual", RUNS)])
    yield Figure(f"{RUNS:,} runs in 200 cells", str(usual), "≤ 5 s", usual.seconds <= 5)
    large = cost([*command, _experiment(scratch / "large", 10 * RUNS)], repeats=2)
    growth = large.seconds / usual.seconds, large.megabytes / usual.megabytes
    yield Figure(
        f"{10 * RUNS:,} runs in 2,000 cells",
        f"{large}: {growth[0]:.1f}× the time, {growth[1]:.1f}× the memory",
        "≤ 10× each",
        max(growth) <= 10,
    )
