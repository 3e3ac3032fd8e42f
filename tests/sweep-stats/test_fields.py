"""Which footer fields are metrics, and what an absent one means."""

import math
import sys

import pytest

from common.problems import InputError
from support.sweeps_files import by_field, changes, report, warnings, write_run, write_sweep


def summary(document):
    return {name: (metric["n"], metric["mean"]) for name, metric in by_field(document).items()}


def test_only_numbers_count_under_dotted_names(tmp_path):
    footer = {"z": 1, "a": {"b": {"c": 2.5}, "_own": 1}, "_hidden": {"x": 1}}
    footer |= {"flag": True, "word": "3", "list": [1, {"x": 2}], "nothing": None}
    document = report(write_sweep(tmp_path, [footer]))
    assert [metric["field"] for metric in document["metrics"]] == ["a.b.c", "z"]


@pytest.mark.parametrize("missing", ["auto", "zero"])
def test_non_finite_values_are_left_out_and_counted(tmp_path, missing):
    values = [1, 3, math.nan, -math.inf, 10**400, sys.float_info.max]
    document = report(write_sweep(tmp_path, [{"x": x} for x in values]), "--missing", missing)
    metric = by_field(document)["x"]
    assert (metric["n"], metric["mean"], metric["non_finite"]) == (2, 2, 4)
    assert "x in 4 runs" in warnings(document)["non_finite"]


FOOTERS = [
    {"deaths": {"fox": 6}, "rates": {"a": 0.5, "b": 3}, "balance": {"a": 3}, "top": 6},
    {"deaths": {}, "rates": {"b": 3}, "balance": {"b": -1}},
    {"rates": {}, "balance": {}},
]


@pytest.mark.parametrize(
    ("missing", "fox", "rate", "balance", "top"),
    [
        ("auto", (2, 3), (1, 3 / 6), (1, 3), (1, 6)),
        ("skip", (1, 6), (1, 3 / 6), (1, 3), (1, 6)),
        ("zero", (3, 2), (3, 1 / 6), (3, 1), (3, 2)),
    ],
)
def test_absent_fields(tmp_path, missing, fox, rate, balance, top):
    document = report(write_sweep(tmp_path, FOOTERS), "--missing", missing)
    found = summary(document)
    assert [found[n] for n in ("deaths.fox", "rates.a", "balance.a", "top")] == [
        fox,
        rate,
        balance,
        top,
    ]
    assert ("deaths.fox" in warnings(document).get("zero_filled", "")) == (missing != "skip")
    assert ("missing_values" in warnings(document)) == (missing != "zero")


def test_a_tally_key_of_one_sweep_is_zero_in_the_other(tmp_path):
    counts = [4, 5, 6, 5, 4, 6]
    sweep = write_sweep(tmp_path / "b", [{"deaths": {"new": n}} for n in counts])
    baseline = write_sweep(tmp_path / "a", [{"deaths": {"old": n}, "gone": n} for n in counts])
    document = report(sweep, "--vs", baseline)
    found = {
        name: (change["delta_pct"], change["band"], change["evidence"], change["direction"])
        for name, change in changes(document).items()
    }
    assert list(found.items()) == [
        ("deaths.old", (-100, "significant", "confirmed", "down")),
        ("deaths.new", (None, "inconclusive", "confirmed", "up")),
        ("gone", (None, "inconclusive", "none", None)),
    ]
    assert summary(document)["gone"] == (0, None)
    assert changes(document)["deaths.new"]["baseline_zero_filled"] == 6


def test_clashing_names_are_not_guessed(tmp_path):
    document = report(write_sweep(tmp_path, [{"a.b": 1, "a": {"b": 2}, "c": 3}]))
    assert list(by_field(document)) == ["c"]
    assert "a.b" in warnings(document)["name_clash"]


@pytest.mark.parametrize("depth", [200, 100_000])
def test_a_footer_nested_too_deeply_is_skipped(tmp_path, depth):
    write_sweep(tmp_path, [{"x": 1}])
    write_run(
        tmp_path / "2-1", '{"_footer": true, "a": ' + '{"a": ' * depth + "1" + "}" * (depth + 1)
    )
    assert [entry["run"] for entry in report(tmp_path)["skipped"]] == ["2-1"]


def test_constants_nested_too_deeply_skip_the_run(tmp_path):
    write_sweep(tmp_path, [{"x": 1}])
    header = '{"_header": true, "constants": {"a": ' + "[" * 600 + "]" * 600 + "}}"
    write_run(tmp_path / "2-1", header + '\n{"_footer": true, "x": 2}')
    assert "nested more than 100" in report(tmp_path)["skipped"][0]["reason"]


def test_metric_takes_globs_and_exact_names(tmp_path):
    write_sweep(tmp_path, [{"acc[0]": 1, "acc0": 1, "deaths": {"a": 1, "b": 2}, "births": 3}])
    chosen = report(tmp_path, "--metric", "deaths.*", "acc[0]", "--metric", "deaths.a")
    assert list(by_field(chosen)) == ["acc[0]", "deaths.a", "deaths.b"]
    with pytest.raises(InputError, match=r"birth matches no metric\. Did you mean births"):
        report(tmp_path, "--metric", "deaths.*", "birth")
