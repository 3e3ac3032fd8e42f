"""Which runs end up in which arm."""

from pathlib import Path

import pytest

from common.problems import InputError
from support.training_files import arm, curve, journal, lines_of, write


def members(result, side):
    return [Path(run["path"]).name for run in result[side]["runs"]]


def test_one_run_brings_in_the_seeds_beside_it(tmp_path, diff):
    arm(tmp_path / "a", [1.0, 1.1, 1.2])
    for seed in (1, 2, 3):
        for name in ("base", "new"):
            config = {"kind": name, "seed": seed, "run_name": f"{seed}", "output_dir": f"o/{seed}"}
            journal(tmp_path / f"{name}_s{seed}", curve(seed + len(name)), seed, config)
    for given in ("a/seed-1", "a/seed-1/metrics.jsonl", "a/seed-*", "a"):
        result = diff(given, "new_s2")
        assert (result["a"]["n"], members(result, "b")) == (3, ["new_s1", "new_s2", "new_s3"])
        assert result["codes"] == []


@pytest.mark.parametrize("key", ["lr", "data_dir", "init_checkpoint"])
@pytest.mark.parametrize("given", ["a/seed-0", "a"])
def test_a_peer_with_another_config_is_left_out(tmp_path, diff, key, given):
    arm(tmp_path / "a", [1.0, 1.1])
    journal(tmp_path / "a" / "seed-2", curve(5.0), 2, {"lr": 0.1, key: "other"})
    b = arm(tmp_path / "b", [2.0, 2.1])
    result = diff(given, b)
    assert (members(result, "a"), result["codes"]) == (["seed-0", "seed-1"], ["peer_left_out"])
    assert key in result["warnings"][0]["message"]
    assert diff(given, b, "--ignore", key)["a"]["n"] == 3


def test_a_sweep_is_not_an_arm(tmp_path, diff):
    for lr in (1, 2):
        arm(tmp_path / "sweep" / f"lr{lr}", [1.0, 1.1], config={"lr": lr})
    with pytest.raises(InputError, match=r"differ in lr.*sweep-stats"):
        diff("sweep", arm(tmp_path / "b", [1.0]))


def test_no_run_is_in_both_arms(tmp_path, diff):
    arm(tmp_path / "runs", [1.0, 1.1, 1.2, 1.3])
    result = diff("runs/seed-0", "runs/seed-1")
    assert (members(result, "a"), members(result, "b")) == (["seed-0"], ["seed-1"])
    result = diff("runs", "runs/seed-1")
    assert members(result, "a") == ["seed-0", "seed-2", "seed-3"]
    assert members(result, "b") == ["seed-1"]
    (tmp_path / "link").symlink_to("runs")
    with pytest.raises(InputError, match="same runs"):
        diff("runs", "link")


def test_configs_share_out_seeds_that_lie_together(tmp_path, diff):
    arm(tmp_path / "runs", [1.0, 1.1], config={"lr": 1})
    arm(tmp_path / "runs", [2.0, 2.1], first_seed=2, config={"lr": 2})
    result = diff("runs/seed-0", "runs/seed-3")
    assert (members(result, "a"), members(result, "b")) == (
        ["seed-0", "seed-1"],
        ["seed-2", "seed-3"],
    )


def test_pooling_on_names_warns_and_a_step_count_is_no_seed(tmp_path, diff):
    for name, final, length in (
        ("x_s1", 1.0, 20),
        ("x_s2", 1.1, 20),
        ("base-s100", 1.2, 100),
        ("base-s110", 1.3, 110),
    ):
        write(tmp_path / f"{name}.jsonl", lines_of(curve(final, length)))
    result = diff("x_s1.jsonl", "base-s100.jsonl")
    assert [run["seed"] for side in "ab" for run in result[side]["runs"]] == [1, 2, None]
    assert "pooled_by_name" in result["codes"]


def test_reruns_are_averaged_and_copies_count_once(tmp_path, diff):
    for name, seed, final in (("r1", 0, 1.0), ("r2", 0, 2.0), ("r3", 1, 3.0), ("r4", 2, 3.0)):
        journal(tmp_path / "a" / name, curve(final), seed, {"lr": 0.1})
    result = diff("a", arm(tmp_path / "b", [5.0, 6.0]))
    assert result["a"]["values"] == [1.5, 3.0]
    assert result["codes"] == ["identical_runs", "reruns_averaged"]


def test_equal_scores_from_different_seeds_both_count(tmp_path, diff):
    for seed, accuracy in enumerate([0.8, 0.8, 0.9]):
        journal(tmp_path / "a" / f"seed-{seed}", [{"acc": accuracy}], seed)
        journal(tmp_path / "b" / f"seed-{seed}", [{"acc": 0.7}], seed)
    result = diff("a", "b", "--metric", "acc")
    assert (result["a"]["n"], result["b"]["n"]) == (3, 1)


def test_each_missing_file_is_named_and_no_metrics_still_gives_the_config_diff(tmp_path, report):
    journal(tmp_path / "a", None, None, {"lr": 1}, sha=None)
    journal(tmp_path / "b", curve(1.0), 1, {"lr": 2})
    text = report("a", "b")
    assert all(f"No {name} in a," in text for name in ("metrics.jsonl", "git_sha.txt", "seed.txt"))
    assert "-lr: 1\n+lr: 2" in text
    assert "## Headline" not in text and "## Variance" not in text
    assert text.endswith("verdict: unknown — the journal is incomplete: no metrics in A\n")


def test_list_shows_runs_seeds_sources_and_metrics(tmp_path, diff, report):
    arm(tmp_path / "a", [1.0, 1.1], first_seed=7)
    assert "| `a/seed-8` | 8 | JSON lines | `metrics.jsonl` |" in report("a", "--list")
    assert diff("a", arm(tmp_path / "b", [1.0], name="train/loss"), "--list")["shared_metrics"] == [
        "loss"
    ]


@pytest.mark.parametrize(
    ("files", "given", "cause"),
    [
        ({}, "nowhere", "no such file"),
        ({}, "no*thing", "matches no run"),
        ({"x/sub/.keep": ""}, "x/sub", "Looked for"),
        ({"x/README.md": "loss: 1"}, "x", "Looked for"),
        ({"x.log": "hello\n"}, "x.log", "holds no metrics"),
        ({"x/metrics.jsonl": bytes(range(256)) * 9}, "x", "binary"),
        ({"x/rep1/evaluation.md": "# Evaluation"}, "x", "compare-runs"),
    ],
)
def test_unusable_input_names_its_cause(tmp_path, diff, files, given, cause):
    for name, content in files.items():
        write(tmp_path / name, content)
    with pytest.raises(InputError, match=cause):
        diff(given, arm(tmp_path / "b", [1.0]))
