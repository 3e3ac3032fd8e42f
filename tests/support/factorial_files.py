"""Builders of retort experiments, laid out as retort and evaluate-run leave them."""

import contextlib
import io
import json
import sqlite3

from factorial import command
from support import strict_json

SCHEMA = """
PRAGMA journal_mode=WAL;
PRAGMA synchronous=OFF;
CREATE TABLE IF NOT EXISTS experiment_runs
    (id INTEGER PRIMARY KEY, replicate INTEGER, status TEXT, run_config_json TEXT);
CREATE TABLE IF NOT EXISTS run_results (run_id INTEGER, metric_name TEXT, value FLOAT);
"""


def evaluation(passed=12, total=12, status="ok", tests=None, build="pass — 2s"):
    rows = "".join(
        f"| R{n} | Need {n} | {'✓ implemented' if n <= passed else '✗ missing'} | `app.py:{n}` |\n"
        for n in range(1, total + 1)
    )
    return (
        f"# Evaluation\n\n## Summary\n\n- **Status:** {status}\n"
        f"- **Requirements:** {passed}/{total} implemented, 0 partial, {total - passed} missing\n"
        f"- **Tests:** {tests or '5 passed / 0 failed / 0 skipped (5 effective)'}\n"
        f"- **Build:** {build}\n\n## Requirements\n\n"
        f"| ID | Requirement (short) | Status | Evidence |\n|--|--|--|--|\n{rows}\n## Metrics\n"
    )


def finding(kind, severity="low", id="F1"):
    return {"id": id, "kind": kind, "severity": severity, "title": "A finding"}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content)
    path.write_text(text, encoding="utf-8")
    return path


def add_run(
    root, factors, name="rep1", *, meta=True, evaluated=True, shape=None, findings=(), **judged
):
    cell = "_".join(f"{factor}={level}" for factor, level in sorted(factors.items()))
    run = root / "runs" / cell / name
    run.mkdir(parents=True)
    if meta:
        write(run / "_meta.json", {"run_config": factors, "succeeded": True})
    if evaluated:
        write(run / "evaluation.md", evaluation(**judged))
        write(run / "findings.jsonl", "".join(json.dumps(each) + "\n" for each in findings))
    if shape:
        write(run / "summary" / "index.md", f"# Summary\n\n- **Shape:** {shape}\n")
    return run


def insert_row(connection, factors, replicate=1, status="completed", **metrics):
    connection.executescript(SCHEMA)
    run = connection.execute(
        "INSERT INTO experiment_runs VALUES (NULL, ?, ?, ?)",
        (replicate, status, json.dumps(factors)),
    ).lastrowid
    connection.executemany(
        "INSERT INTO run_results VALUES (?, ?, ?)", [(run, *pair) for pair in metrics.items()]
    )
    connection.commit()


def add_row(root, *row, **metrics):
    with contextlib.closing(sqlite3.connect(root / "retort.db")) as connection:
        insert_row(connection, *row, **metrics)


def small_experiment(root):
    """Two languages by two models, two replicates each; one cell's frameworks differ."""
    for language, model, tokens in [
        ("go", "a", 100),
        ("go", "b", 300),
        ("python", "a", 200),
        ("python", "b", 500),
    ]:
        factors = {"language": language, "model": model}
        for n in (1, 2):
            shape = "Flask API" if (language, model, n) == ("python", "b", 2) else "FastAPI app"
            add_run(root, factors, f"rep{n}", shape=shape, findings=[finding("lint_warning")])
            add_row(root, factors, n, _tokens=tokens + n, _cost_usd=0.5, _duration_seconds=60)
    return root


def call(*arguments):
    """The exit code and output of the command, in this process."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        code = command.main(list(map(str, arguments)))
    return code, output.getvalue()


def result_of(root, *flags):
    return strict_json(call(root, "--json", *flags)[1])


def report_of(root, *flags):
    return call(root, "--output", "-", *flags)[1]


def effect_of(result, factor):
    return next(effect for effect in result["effects"] if effect["factor"] == factor)


def codes(result):
    return {warning["code"] for warning in result["warnings"]}
