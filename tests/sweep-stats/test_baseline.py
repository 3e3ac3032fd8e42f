"""Against a baseline: evidence, warnings and the gate."""

import math

import pytest
from pytest import approx

from common.problems import InputError
from support.sweeps_files import (
    by_field,
    call,
    changes,
    report,
    text,
    warnings,
    write_run,
    write_sweep,
    write_values,
)

BASE = [100, 104, 96, 102, 98, 101]
WOBBLE = [0.3, -0.2, 0.1, -0.4, 0.25, -0.05]


def shifted(by, noise=1):
    return [x + by + noise * wobble for x, wobble in zip(BASE, WOBBLE, strict=True)]


def pair(folder, after, before, **layout):
    sweep = write_values(folder / "new", **layout, **after)
    return sweep, "--vs", write_values(folder / "old", **layout, **before)


def test_a_sure_small_change_is_noise_and_confirmed(tmp_path):
    document = report(*pair(tmp_path, {"x": shifted(8)}, {"x": BASE}))
    change = changes(document)["x"]
    assert (change["band"], change["evidence"], change["test"]) == ("noise", "confirmed", "paired")
    assert document["verdict"]["line"] == "Confirmed change in 1 of 1 metric: x +8.0%."
    assert document["warnings"] == []
    assert "ci95_seed" not in by_field(document)["x"]


def test_reps_of_one_seed_confirm_nothing(tmp_path):
    document = report(*pair(tmp_path, {"x": shifted(50)}, {"x": BASE}, reps=6))
    change = changes(document)["x"]
    assert (change["band"], change["p_seed"], change["q"]) == ("significant", None, None)
    assert (change["evidence"], document["verdict"]["code"]) == ("none", "untested")
    assert by_field(document)["x"]["ci95_seed"] is None
    assert "only 1 seed" in warnings(document)["few_seeds"]


def test_runs_with_no_seed_are_each_their_own_and_never_paired(tmp_path):
    for side, values in (("new", shifted(1)), ("old", BASE)):
        for name, value in zip("abcdef", values, strict=True):
            write_run(tmp_path / side / name, f'{{"_footer": true, "x": {value}}}')
    change = changes(report(tmp_path / "new", "--vs", tmp_path / "old"))["x"]
    assert change["test"] == "welch"
    assert change["p_seed"] == change["p"] > 0.5


def test_a_lead_is_confirmed_only_in_a_smaller_family(tmp_path):
    before = dict.fromkeys(("x", *"abcdefgh"), BASE) | {"fixed": [1] * 6}
    after = {name: shifted(0) for name in "abcdefgh"} | {"x": shifted(0.35), "fixed": [1] * 6}
    arguments = pair(tmp_path, after, before)
    document = report(*arguments)
    every, named = changes(document), changes(report(*arguments, "--metric", "x"))
    assert (every["x"]["evidence"], named["x"]["evidence"]) == ("lead", "confirmed")
    assert every["x"]["q"] == approx(9 * named["x"]["q"])
    assert every["fixed"]["q"] is None
    assert document["verdict"]["code"] == "leads"


def test_a_seed_in_the_footer_is_no_finding(tmp_path):
    sweep = write_values(tmp_path / "new", first_seed=101, seed=range(101, 107), x=BASE)
    baseline = write_values(tmp_path / "old", seed=range(1, 7), x=shifted(0))
    code, _ = call(sweep, "--vs", baseline, "--gate", "unchanged")
    assert (code, changes(report(sweep, "--vs", baseline))["seed"]["evidence"]) == (0, "none")


def test_design_warnings(tmp_path):
    old = {"speed": 1, "world": {"size": 5}, "api_key": "old-secret", "rate": "1e-4", "seed": 1}
    new = {"speed": 2, "world": {"size": 5, "wrap": True}, "api_key": "new-secret", "rate": 0.0001}
    baseline = write_sweep(tmp_path / "old", [{"x": x} for x in BASE], constants=old)
    footers = [None, *({"x": x} for x in BASE[1:])]
    sweep = write_sweep(tmp_path / "new", footers, first_seed=2, constants=new)
    found = warnings(report(sweep, "--vs", baseline))
    assert ": speed (1 → 2), world.wrap ((unset) → true)." in found["constants_differ"]
    assert f"only {sweep} has 7; only {baseline} has 1, 2" in found["seeds_differ"]
    assert "1 of 6, against 0 of 6" in found["lost_shares_differ"]


def test_equal_losses_are_not_a_difference(tmp_path):
    sweep, baseline = (write_sweep(tmp_path / n, [{"x": 1}, {"x": 2}, None]) for n in "ab")
    assert "lost_shares_differ" not in warnings(report(sweep, "--vs", baseline))


def test_warnings_about_independence(tmp_path):
    sweep = write_values(tmp_path, reps=2, x=[1, 1, 2, 3, 4])
    found = warnings(report(sweep, "--vs", sweep))
    assert "1-2 = 1-1" in found["identical_runs"]
    assert {"uneven_reps", "shared_runs"} <= found.keys()


@pytest.mark.parametrize(
    ("after", "before", "code"),
    [
        (shifted(0), BASE, 0),
        (BASE, BASE, 0),
        ([0] * 6, [0] * 6, 0),
        (shifted(8), BASE, 0),
        (shifted(12), BASE, 1),
        (shifted(-12), BASE, 1),
        ([4, 5, 6, 5, 4, 6], [0] * 6, 1),
        (shifted(9.9), BASE, 3),
        (shifted(0, noise=100), BASE, 3),
        (shifted(15, noise=100), BASE, 3),
        ([0, 0, 1, 0, 0, 0], [0] * 6, 3),
        ([150] * 3, [100] * 3, 3),
        ([100], [100], 3),
        ([None] * 6, BASE, 3),
        (BASE + [math.nan] * 12, BASE * 3, 3),
    ],
)
def test_gate(tmp_path, after, before, code):
    arguments = (*pair(tmp_path, {"x": after}, {"x": before}), "--gate", "unchanged")
    outcome = {0: "passed", 1: "failed", 3: "undecided"}[code]
    assert call(*arguments)[0] == code
    assert report(*arguments)["gate"]["outcome"] == outcome
    assert f"Gate `unchanged` **{outcome}**" in text(*arguments)


def test_the_gate_covers_the_named_metrics(tmp_path):
    arguments = pair(tmp_path, {"x": shifted(0), "y": shifted(40)}, {"x": BASE, "y": BASE})
    assert call(*arguments)[0] == 0
    assert report(*arguments, "--gate", "unchanged")["gate"]["failed"] == ["y"]
    assert call(*arguments, "--gate", "unchanged", "--metric", "x")[0] == 0


def test_survivors_do_not_pass_the_gate(tmp_path):
    sweep = write_sweep(tmp_path / "new", [{"x": x} for x in BASE] + [None] * 12)
    baseline = write_values(tmp_path / "old", x=BASE * 3)
    gate = report(sweep, "--vs", baseline, "--gate", "unchanged")["gate"]
    assert (gate["outcome"], gate["undecided"], gate["uneven_losses"]) == ("undecided", [], True)


def test_the_gate_needs_a_baseline(tmp_path):
    with pytest.raises(InputError, match="add --vs"):
        call(tmp_path, "--gate", "unchanged")


def test_the_same_change_in_a_few_seeds_is_not_called_no_change(tmp_path):
    before = write_sweep(tmp_path / "a", [{"deaths": {}}] * 5)
    after = write_sweep(tmp_path / "b", [{"deaths": {"fire": 5}}] * 5)
    assert report(after, "--vs", before)["verdict"]["notes"] == [
        "The same change in every seed, but too few to confirm it: deaths.fire from 0 to 5."
    ]
