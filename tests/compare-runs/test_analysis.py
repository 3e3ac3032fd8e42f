"""Which runs count, and what is made of them."""

import os
import statistics
import time

import pytest

from support import factorial_files as build
from support.factorial_files import add_row, add_run, effect_of, finding, report_of, result_of

GO, RUST = {"language": "go"}, {"language": "rust"}


def test_discovery(tmp_path):
    deep = {"language": "go", "model": "org/m_1.5", "prompt": "x"}
    run = add_run(tmp_path, deep, meta=False)
    add_run(tmp_path, deep, "rep10-failed", evaluated=False)
    add_run(run, deep)
    for other in ("salvaged-1/language=c/rep1", "language=c/rep1-old", "language=c"):
        build.write(tmp_path / "runs" / other / "evaluation.md", build.evaluation())
    (tmp_path / "runs" / "loop").symlink_to(tmp_path / "runs")
    (tmp_path / "runs" / "alias").symlink_to(run.parent.parent)
    result = result_of(tmp_path)
    assert result["coverage"] == {"runs": 2, "evaluated": 1, "cells": 1, "cells_evaluated": 1}
    (only,) = result["runs"]
    assert only["path"] == "runs/language=go_model=org/m_1.5_prompt=x/rep1"
    assert only["factors"] == deep
    assert len(result["gaps"]["skipped_folders"]) == 2


def test_factors_come_from_meta_then_name_then_stack(tmp_path):
    stack = {"language": "stack", "agent": "unknown"}
    runs = [add_run(tmp_path, {"language": name}, meta=False) for name in "abc"]
    for run in runs:
        build.write(run / "stack.json", stack)
    build.write(runs[0] / "_meta.json", {"run_config": {"language": "meta"}})
    runs[2].parent.rename(tmp_path / "runs" / "third")
    assert [run["factors"] for run in result_of(tmp_path)["runs"]] == [
        {"language": name} for name in ("meta", "b", "stack")
    ]


def test_replicates_that_record_different_factors_are_not_pooled_in_silence(tmp_path):
    add_run(tmp_path, GO)
    build.write(add_run(tmp_path, GO, "rep2") / "_meta.json", {"run_config": RUST})
    result = result_of(tmp_path)
    assert (result["coverage"]["cells"], "split_cell" in build.codes(result)) == (2, True)


@pytest.fixture
def retried(tmp_path):
    for name, passed in {"rep1-failed": 2, "rep1": 12, "rep2": 9, "rep3-failed": 3}.items():
        add_run(tmp_path, GO, name, passed=passed)
    add_run(tmp_path, RUST, "rep1-failed", passed=1)
    add_run(tmp_path, RUST, "rep1", evaluated=False)
    add_row(tmp_path, GO, 1, "failed", _tokens=9000)
    add_row(tmp_path, GO, 1, _tokens=100)
    add_row(tmp_path, GO, 2, _tokens=200)
    add_row(tmp_path, GO, 3, "failed", _tokens=600)
    return tmp_path


def test_a_replicate_enters_once_by_its_last_attempt(retried):
    result = result_of(retried)
    go, rust = result["cells"]
    assert go["requirements"]["passed"] == pytest.approx(
        {"n": 3, "mean": 8, "sd": statistics.stdev([12, 9, 3])}
    )
    assert (go["first_attempt_success"], go["failed_attempts"]) == ({"count": 1, "of": 3}, 2)
    assert rust["requirements"]["passed"] == {"n": 0, "mean": None, "sd": None}
    assert [(run["failed"], run["superseded"], run["tokens"]) for run in result["runs"][:4]] == [
        (False, False, 100),
        (True, True, 9000),
        (False, False, 200),
        (True, False, 600),
    ]
    assert effect_of(result, "language")["levels"][0]["measures"]["tokens"]["mean"] == 300
    assert "look too good" not in report_of(retried)
    add_row(retried, RUST, 1, "failed")
    assert "failures of rust, which may therefore look too good" in report_of(retried)


def test_leaving_out_failed_runs_does_not_flatter_first_attempts(retried):
    result = result_of(retried, "--no-include-failed")
    assert not any(run["failed"] for run in result["runs"])
    assert len(result["gaps"]["excluded"]) == 3
    level = effect_of(result, "language")["levels"][0]
    assert level["measures"]["tokens"]["mean"] == 150
    assert level["first_attempt_success"] == {"count": 1, "of": 3}


def test_the_database_knows_of_retries_failures_and_runs_without_folders(tmp_path):
    for name in ("rep1", "rep2", "rep3"):
        add_run(tmp_path, GO, name)
    add_row(tmp_path, GO, 1, _tokens=10, _second_try=1)
    add_row(tmp_path, GO, 2, "failed", _tokens=20)
    add_row(tmp_path, GO, 3, _tokens=0)
    add_row(tmp_path, GO, 4, _tokens=60)
    add_row(tmp_path, GO, 5, "running", _tokens=999)
    add_row(tmp_path, {"task": "other"}, 1, _tokens=999)
    result = result_of(tmp_path, "--group-by", "language")
    (level,) = result["effects"][0]["levels"]
    assert level["first_attempt_success"] == {"count": 2, "of": 4}
    assert (level["measures"]["tokens"]["n"], level["measures"]["tokens"]["mean"]) == (3, 30)
    assert result["gaps"]["failed_in_database"] == ["runs/language=go/rep2"]
    assert {"zero_tokens", "unmatched_rows"} <= build.codes(result)


def test_one_replicate_has_no_spread_and_unequal_totals_give_shares(tmp_path):
    add_run(tmp_path, GO, passed=11)
    add_run(tmp_path, RUST, passed=10, total=10)
    add_run(tmp_path, RUST, "rep2", passed=6, tests="pass (test_coverage=0.9)")
    go, rust = [line for line in report_of(tmp_path).splitlines() if "evaluation.md)" in line]
    assert "| n=1 | 11 of 12 |" in go
    assert "±" not in go
    assert "| 8.0 ± 2.8; 75.0% ± 35.4% | 5 of 5 (n=1) |" in rust


def test_a_number_of_tests_without_an_outcome_is_shown_but_enters_no_mean(tmp_path):
    add_run(tmp_path, GO)
    add_run(tmp_path, GO, "rep2", tests="7 passed / 0 failed / 0 skipped")
    add_run(tmp_path, GO, "rep3", tests="31 tests, 0 skipped")
    report = report_of(tmp_path)
    assert "`runs/language=go/rep3` (has 31 tests)" in report
    assert "| 6.0 ± 1.4 (n=2); 100% |" in report


def test_a_database_that_records_more_factors_is_matched_where_that_is_unambiguous(tmp_path):
    for factors, tasks in ((GO, "a"), (RUST, "ab")):
        add_run(tmp_path, factors)
        for task in tasks:
            add_row(tmp_path, factors | {"task": task}, _tokens=7)
    assert [run["tokens"] for run in result_of(tmp_path)["runs"]] == [7, None]


@pytest.mark.parametrize(
    ("label", "differs"), [("Direct dependencies", True), ("Dev dependencies", False)]
)
def test_the_evaluations_dependencies_stand_in_for_a_shape_line(tmp_path, label, differs):
    add_run(tmp_path, GO, shape="Gin API")
    text = f"{build.evaluation()}\n| {label} | 1 (`github.com/go-chi/chi`) |\n"
    build.write(add_run(tmp_path, GO, "rep2") / "evaluation.md", text)
    assert bool(result_of(tmp_path)["divergence"]) == differs


def test_stale_needs_sources_that_are_clearly_newer(tmp_path):
    later = {"app.py": 86400, "main.go": 5, "node_modules/a.js": 86400, "scores.json": 86400}
    for number, (name, seconds) in enumerate(later.items(), 1):
        source = build.write(add_run(tmp_path, GO, f"rep{number}") / name, "{}")
        os.utime(source, (time.time() + seconds,) * 2)
    result = result_of(tmp_path)
    assert [run["stale"] for run in result["runs"]] == [True, False, False, False]
    assert result["cells"][0]["n"] == 4


def test_an_evaluation_in_another_schema_is_named_and_unknown(tmp_path):
    build.write(add_run(tmp_path, GO) / "evaluation.md", "# Review\n\nScore: 7/10. 3 passed.\n")
    result = result_of(tmp_path)
    assert (result["runs"][0]["requirements"], result["runs"][0]["tests"]) == (None, None)
    assert result["gaps"]["other_schema"] == ["runs/language=go/rep1"]
    assert "other schema: rep1" in report_of(tmp_path)


NO_TESTS = "0 passed / 0 failed / 0 skipped"


@pytest.mark.parametrize(
    ("judged", "stored", "flags"),
    [
        ({"status": "cannot-verify"}, {}, ["cannot-verify"]),
        ({"status": "ok (source files missing from archive)"}, {}, ["sources-missing"]),
        ({"status": "failed (no Java source code)"}, {"test_coverage": 1}, ["contradicts-db"]),
        ({"status": "failed (no Java source code)", "tests": NO_TESTS}, {"test_coverage": 0}, []),
        ({"build": "fail"}, {"test_coverage": 0.9}, ["contradicts-db"]),
        ({"tests": NO_TESTS}, {"test_coverage": 0.9}, ["contradicts-db"]),
        ({"tests": NO_TESTS}, {"test_coverage": 0.2}, []),
        ({}, {"test_coverage": 0}, ["contradicts-db"]),
        ({"passed": 1}, {"requirement_coverage": 1}, ["contradicts-db"]),
        ({"passed": 11}, {"requirement_coverage": 1, "test_coverage": 0.4}, []),
    ],
)
def test_flags(tmp_path, judged, stored, flags):
    add_run(tmp_path, GO, **judged)
    add_row(tmp_path, GO, **stored)
    result = result_of(tmp_path)
    assert list(result["runs"][0]["flags"]) == flags
    assert result["cells"][0]["flagged"] == bool(flags)


def design(root, tokens):
    """`tokens` gives each replicate's count, by (language, model)."""
    for (language, model), counts in tokens.items():
        for number, count in enumerate(counts, 1):
            add_run(root, {"language": language, "model": model}, f"rep{number}")
            add_row(root, {"language": language, "model": model}, number, _tokens=count)
    return result_of(root)


def test_matched_cells_undo_simpsons_paradox(tmp_path):
    tokens = {("c", "a"): [10], ("c", "b"): [20] * 3, ("d", "a"): [900] * 3, ("d", "b"): [930]}
    effect = effect_of(design(tmp_path, tokens), "model")
    a, b = (level["measures"]["tokens"]["mean"] for level in effect["levels"])
    shift = effect["contrasts"][0]["measures"]["tokens"]
    assert a > b
    assert (shift["difference"], shift["direction"]) == (20, "higher")
    assert (shift["holds"], shift["matched"]) == (2, 2)
    assert (effect["balanced"], effect["confounded_with"]) == (False, [])
    assert "**Unbalanced:**" in report_of(tmp_path)


def test_a_balanced_difference_is_the_least_squares_coefficient(tmp_path):
    import pandas
    from statsmodels.formula.api import ols

    tokens = {("c", "a"): [3, 8], ("c", "b"): [1, 2], ("d", "a"): [9, 4], ("d", "b"): [30, 21]}
    rows = [(*cell, count) for cell, counts in tokens.items() for count in counts]
    fit = ols("y ~ language + model", pandas.DataFrame(rows, columns=["language", "model", "y"]))
    effect = effect_of(design(tmp_path, tokens), "model")
    shift = effect["contrasts"][0]["measures"]["tokens"]
    assert shift["difference"] == pytest.approx(fit.fit().params["model[T.b]"])
    assert (shift["holds"], shift["matched"], effect["balanced"]) == (1, 2, True)


def test_confounded_factors_get_no_direction(tmp_path):
    effect = effect_of(design(tmp_path, {("c", "a"): [1], ("d", "b"): [9]}), "model")
    assert (effect["confounded_with"], effect["contrasts"]) == (["language"], [])
    assert "**Confounded** with `language`" in report_of(tmp_path)


def test_a_half_fraction_is_confounded_with_the_other_two_factors(tmp_path):
    for levels in ("000", "011", "101", "110"):
        add_run(tmp_path, dict(zip("abc", levels, strict=True)))
    assert effect_of(result_of(tmp_path), "a")["confounded_with"] == ["b", "c"]


def test_only_a_measure_with_its_own_p_value_is_more_than_directional(tmp_path):
    build.write(
        build.small_experiment(tmp_path) / "reports" / "anova.txt",
        "Response: _tokens\n   F  PR(>F)\nC(model)  9.1  0.004\nC(language):C(model)  1  0.3\n",
    )
    result = result_of(tmp_path)
    assert "tokens" not in effect_of(result, "model")["directional_only"]
    assert "cost_usd" in effect_of(result, "model")["directional_only"]
    assert "tokens" in effect_of(result, "language")["directional_only"]
    assert "p = 0.004, F = 9.1 (`reports/anova.txt:3`)" in report_of(tmp_path)


@pytest.mark.parametrize(("status", "explained"), [("cannot-verify", True), ("ok", False)])
def test_a_broken_archive_explains_a_split_and_taints_an_effect(tmp_path, status, explained):
    add_run(tmp_path, GO)
    add_run(tmp_path, GO, "rep2", passed=1, status=status)
    add_run(tmp_path, RUST)
    result = result_of(tmp_path)
    assert result["cells"][0]["requirements"]["passed"]["mean"] == 6.5
    assert bool(result["divergence"]) != explained
    assert bool(result["splits_explained_by_flags"]) == explained
    assert effect_of(result, "language")["depends_on_flagged"] == explained


@pytest.mark.parametrize(
    ("a", "b", "roles"),
    [
        ("Flask REST API over SQLite", "A small flask service; sqlite3 storage", []),
        ("Flask API with SQLite", "Flask API", []),
        ("Go stdlib-only server", "Go `net/http`, zero external deps", []),
        ("net/http with the chi router", "go-chi/chi service", []),
        ("FastMCP server, no pandas", "Server on the `mcp` SDK rather than FastAPI", []),
        ("Express, in-memory SQLite", "Express and SQLite", []),
        ("Expressive engine, beginning in springtime", "Flask", []),
        ("Flask with SQLite", "FastAPI with SQLite", ["framework"]),
        ("Go stdlib server", "Go server (mark3labs/mcp-go)", ["framework"]),
        ("Axum, in-memory store", "Axum over PostgreSQL", ["storage"]),
        ("Flask-SQLAlchemy over SQLite", "Flask with raw sqlite3", ["library"]),
        ("Gin, mattn/go-sqlite3", "Gin, modernc.org/sqlite", ["driver"]),
    ],
)
def test_technologies_decide_divergence_and_wording_does_not(tmp_path, a, b, roles):
    add_run(tmp_path, GO, shape=a)
    add_run(tmp_path, GO, "rep2", shape=b)
    result = result_of(tmp_path)
    assert [cell["differs_in"] for cell in result["divergence"]] == ([roles] if roles else [])
    assert result["cells"][0]["shape_diversity"]["count"] == 1 + bool(roles)


def test_manifests_decide_too_and_at_most_five_cells_are_shown(tmp_path):
    for cell in range(7):
        other = "flask\nsqlalchemy" if cell < 2 else "fastapi"
        for name, needs in (("rep1", "flask"), ("rep2", other)):
            build.write(add_run(tmp_path, {"n": str(cell)}, name) / "requirements.txt", needs)
    result = result_of(tmp_path)
    assert [cell["factors"]["n"] for cell in result["divergence"]] == list("23456")
    assert len(result["other_divergence"]) == 2


def test_shared_issues(tmp_path):
    praise = [
        finding("enhancement", "high"),
        finding("requirement_implemented", "info", "R1"),
        finding("test_pass", "low"),
        finding("design_choice", "info"),
    ]
    own = [
        [finding("lint_warning", "info"), finding("lint_warning", "medium", "R2")],
        [finding("lint_warning", "info"), finding("requirement_missing", "high", "R12")],
        [finding("skipped_test")] * 5,
        [],
    ]
    for number, (findings, passed) in enumerate(zip(own, (11, 11, 12, 12), strict=True), 1):
        add_run(tmp_path, GO, f"rep{number}", findings=praise + findings, passed=passed)
    add_run(tmp_path, GO, "rep3-failed", findings=[finding("skipped_test")])
    assert [
        (issue["name"], issue["text"], issue["runs_affected"], issue["of"], issue["severities"])
        for issue in result_of(tmp_path)["shared_issues"]
    ] == [
        ("lint_warning", "", 2, 4, {"medium": 1, "info": 1}),
        ("R12", "Need 12", 2, 4, {"high": 1, "unknown": 1}),
    ]
    assert [
        [(example["path"][-4:], example["severity"]) for example in issue["examples"]]
        for issue in result_of(tmp_path)["shared_issues"]
    ] == [[("rep1", "medium"), ("rep2", "info")], [("rep2", "high")]]
