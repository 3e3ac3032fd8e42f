"""Finding a sweep's runs and their seeds."""

import gzip
import os

import pytest

from common.problems import InputError
from support.sweeps_files import (
    by_field,
    events_text,
    report,
    warnings,
    write_run,
    write_sweep,
    write_values,
)

BARE = '{"_footer": true, "score": %d}\n'


def write_bare(folder, *names):
    for index, name in enumerate(names):
        write_run(folder / name, BARE % index)
    return folder


@pytest.mark.parametrize(
    ("names", "runs", "seeds"),
    [
        (["42-10", "42-2", "7-1"], ["7-1", "42-2", "42-10"], ["7", "42"]),
        (["42", "007"], ["007", "42"], ["7", "42"]),
        (["seed-1-rep-1", "seed_2"], ["seed-1-rep-1", "seed_2"], ["1", "2"]),
        (["out/a/1-1", "out/a/2-1"], ["1-1", "2-1"], ["1", "2"]),
        (["1-1/logs", "2-1/logs"], ["1-1", "2-1"], ["1", "2"]),
        (["1-1", "2-1", "old/3-1"], ["1-1", "2-1"], ["1", "2"]),
        (["seed1/rep1", "seed2/rep1"], ["seed1/rep1", "seed2/rep1"], ["1", "2"]),
        (["20260101-120000", "alpha"], ["20260101-120000", "alpha"], []),
    ],
)
def test_layouts(tmp_path, names, runs, seeds):
    document = report(write_bare(tmp_path, *names))
    assert (sorted(document["runs"]), document["seeds"]) == (sorted(runs), seeds)
    assert document["n"] == len(runs)


def test_runs_are_in_natural_order(tmp_path):
    assert report(write_bare(tmp_path, "42-10", "42-2", "7-1"))["runs"] == ["7-1", "42-2", "42-10"]


@pytest.mark.parametrize("names", [("a/1-1", "b/1-1"), ("a/1", "a/2", "x/b/1"), ("a/x1", "b/x1")])
def test_a_sweep_of_sweeps_is_refused_by_name(tmp_path, names):
    with pytest.raises(InputError, match=r"2 sweeps, which must not be pooled: a, (x/)?b\."):
        report(write_bare(tmp_path, *names))


def test_only_headers_tell_seed_folders_from_numbered_sweeps(tmp_path):
    for outer in (42, 43):
        for inner in (1, 2):
            name = f"{outer}/{inner}"
            write_run(tmp_path / "reps" / name, events_text({"x": inner}, seed=outer))
            write_run(tmp_path / "sweeps" / name, events_text({"x": inner}, seed=inner))
    assert report(tmp_path / "reps")["seeds"] == ["42", "43"]
    with pytest.raises(InputError, match="42, 43"):
        report(tmp_path / "sweeps")


@pytest.mark.parametrize("names", [("s1/42", "s2/42"), ("20260101/run1", "20260102/run1")])
def test_sweeps_that_are_named_like_seeds_are_not_pooled(tmp_path, names):
    for name in names:
        write_run(tmp_path / "headers" / name, events_text({"x": 1}, seed=42))
    for folder in (tmp_path / "headers", write_bare(tmp_path / "bare", *names)):
        with pytest.raises(InputError, match="2 sweeps, which must not be pooled"):
            report(folder)


def test_one_run_is_a_sweep_of_one_with_no_spread(tmp_path):
    write_run(tmp_path / "42-1", BARE % 3)
    metric = by_field(report(tmp_path / "42-1"))["score"]
    assert (metric["mean"], metric["stdev"], metric["ci95"], metric["n"]) == (3, None, None, 1)


def test_the_header_seed_wins_over_the_name(tmp_path):
    write_run(tmp_path / "1-1", events_text({"x": 1}, seed=9))
    document = report(tmp_path)
    assert document["seeds"] == ["9"]
    assert "seed 9" in warnings(document)["seed_mismatch"]


def test_unfinished_runs_are_skipped_and_listed(tmp_path):
    write_sweep(tmp_path, [{"x": 1}, {"x": 3}, None])
    write_run(tmp_path / "4-1", "")
    (tmp_path / "5-1").mkdir()
    (tmp_path / "charts").mkdir()
    document = report(tmp_path)
    assert (document["n"], by_field(document)["x"]["mean"]) == (2, 2)
    assert {entry["run"]: entry["reason"] for entry in document["skipped"]} == {
        "3-1": "no footer: still running, or crashed",
        "4-1": "empty file",
        "5-1": "no events.jsonl",
    }
    assert "skipped 3 of 5 runs" in warnings(document)["skipped_runs"]


def test_links_pipes_and_archives(tmp_path):
    write_values(tmp_path, x=[1, 2])
    (tmp_path / "0-latest").symlink_to("2-1")
    (tmp_path / "loop").symlink_to("loop")
    for name in ("3-1", "4-1", "5-1"):
        (tmp_path / name).mkdir()
    os.mkfifo(tmp_path / "3-1/events.jsonl")
    (tmp_path / "4-1/events.jsonl").symlink_to("events.jsonl")
    (tmp_path / "5-1/events.jsonl.gz").write_bytes(gzip.compress(events_text({"x": 6}).encode()))
    document = report(tmp_path)
    assert document["runs"] == ["1-1", "2-1", "5-1"]
    pipe, loop = (entry["reason"] for entry in document["skipped"])
    assert "not a regular file" in pipe
    assert "cannot be read" in loop


def test_a_link_back_up_does_not_trap_the_deeper_search(tmp_path):
    write_values(tmp_path / "a", x=[1, 2])
    (tmp_path / "a/up").symlink_to(tmp_path)
    assert report(tmp_path)["n"] == 2


def test_errors_name_the_cause(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        report(tmp_path / "absent")
    with pytest.raises(InputError, match=r"no events\.jsonl found"):
        report(tmp_path)
    write_sweep(tmp_path, [None, None])
    with pytest.raises(InputError, match="no footers found in 2 runs"):
        report(tmp_path)
    with pytest.raises(InputError, match="is not a folder"):
        report(tmp_path / "1-1/events.jsonl")
    write_sweep(tmp_path, [{"status": "ok"}])
    with pytest.raises(InputError, match="hold no numbers"):
        report(tmp_path)


def test_benchmark_results_are_sent_to_their_skill(tmp_path):
    (tmp_path / "tasks.jsonl").write_text('{"task_id": 1, "score": 1}\n' * 3)
    with pytest.raises(InputError, match="use the runs-metrics-compare skill"):
        report(tmp_path)
