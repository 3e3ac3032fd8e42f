"""Real logs and plans with known answers."""

import csv
import shutil

import pytest

from support.analyst_files import call, finish, report_in, result, write

KINDS = {
    "cuda_oom": "oom",
    "nccl_timeout": "distributed",
    "nccl_error": "distributed",
    "slurm_time_limit": "time_limit",
    "slurm_cancelled": "cancelled",
    "nan_loss": "non_finite",
    "restart_repeated_steps": "restart",
    "keyboard_interrupt": "interrupted",
}
NO_FAILURE = {"healthy", "no_failure_text", "no_end_marker", "loss_regression"}


def test_every_label_is_found_and_no_healthy_log_is_alarming(corpus):
    folder = corpus / "training/text-logs"
    health = result("watch", folder)["health"]
    with (folder / "labels.tsv").open(encoding="utf-8") as table:
        labelled = list(csv.DictReader(table, delimiter="\t"))
    assert len(labelled) == 35
    for row in labelled:
        own = [finding for finding in health if finding["file"].endswith(row["file"])]
        wanted = {KINDS.get(label, label) for label in row["labels"].split(",")} - NO_FAILURE
        assert wanted <= {finding["kind"] for finding in own}, row["file"]
        if row["file"].startswith("h"):
            assert not [f for f in own if f["severity"] == "blocker" or f["kind"] == "non_finite"]
        lines = (folder / row["file"]).read_bytes().decode(errors="replace").split("\n")
        assert all(
            finding["text"][-20:] in lines[finding["line"] - 1]
            or "\x1b" in lines[finding["line"] - 1]
            for finding in own
        )


@pytest.mark.parametrize(
    ("log", "kind", "line"),
    [("u03", "oom", 698), ("u10", "non_finite", 17), ("u13", "killed", 3076)],
)
def test_the_first_cause(corpus, log, kind, line):
    first = result("watch", corpus / f"training/text-logs/{log}.log")["health"][0]
    assert (first["kind"], first["line"], first["first_cause"]) == (kind, line, True)


@pytest.mark.parametrize(
    "run", ["text-logs/u09.log", "wandb/clip-probe/run-20240413_191904-gqi5xk92"]
)
def test_one_percent_does_not_pass_as_one(corpus, run):
    found = result(corpus / "training" / run, "--expect", "val_accuracy >= 0.82")
    assert (found["verdict"], found["scorecard"][0]["status"]) == ("inconclusive", "unmeasurable")


@pytest.mark.parametrize(
    ("run", "expect", "value"),
    [
        ("deit-jsonl/repvit_m0_9_distill_300e.txt", "best(test_acc1) > 78.7", 78.738),
        ("tensorboard/keras-tf2-simple-value", "val_accuracy >= 0.92", 0.92),
        ("mlflow/cracks/mlruns/2/d59175a5875c4711bc2978d553e8d7e2", "val_loss < 1", 0.5964743),
        ("wandb/biot", "test_acc > 0.8", 0.8723404),
        ("hf-trainer/old-no-grad-norm", "eval_loss < 1", 0.3471282),
        ("multiseed/nanogpt-mudd-gated/this_pr_v1", "mean(*.txt#val_loss) < 3.28", 3.27714),
    ],
)
def test_each_format_is_scored_saved_and_verified(corpus, tmp_path, run, expect, value):
    source = corpus / "training" / run
    copy = (shutil.copytree if source.is_dir() else shutil.copy)(source, tmp_path / source.name)
    row = result(copy, "--expect", expect, "--write")["scorecard"][0]
    assert (row["status"], row["value"]) == ("met", pytest.approx(value, abs=5e-4))
    assert (
        result("verify", finish(report_in(copy if source.is_dir() else tmp_path)))["problems"] == []
    )


def test_gridfm(corpus, tmp_path):
    run = corpus / "plans/gridfm"
    criteria = (
        "version: 1\ncriteria:\n  - quote: P retained mass ≥95% @ k 16→32, all grids\n"
        "    expect: all(results/r002_precompute.json#*.p_retained_mass >= 95%)\n"
    )
    flops = "all(results/r003_flops.json#*.matched_ratio_flat_over_ks in [0.9, 1.1])"
    path = write(tmp_path, {"c.yaml": criteria}) / "c.yaml"
    found = result(
        run, "--plan", run / "EXPERIMENT_RESULTS.md", "--criteria", path, "--expect", flops
    )
    mass, ratio = (row["checks"][0] for row in found["scorecard"])
    assert (mass["holding"], mass["members"], round(mass["value"], 4)) == (8, 8, 0.9659)
    assert (ratio["holding"], ratio["members"]) == (1, 8)
    assert found["verdict"] == "partially met"
    cited = f"It took 3.7 s (`{run}/results/r002_precompute.json#case9241_pegase.operator_time_s`)."
    done = call("verify", write(tmp_path, {"note.md": cited}) / "note.md")
    assert (done.code, "3.7" in done.out, "2.998" in done.out) == (1, True, True)


def test_tce_naco(corpus, tmp_path):
    run = corpus / "plans/tce-naco"
    criteria = (
        "version: 1\ncriteria:\n"
        "  - {quote: training loss decreases on pilot set, expect: trend(loss) < 0}\n"
        "  - {quote: main method beats Qwen2.5-7B-Instruct baseline, expect: "
        "'score > base#score'}\n"
    )
    path = write(tmp_path, {"c.yaml": criteria}) / "c.yaml"
    found = result(run, "--plan", run / "EXPERIMENT_PLAN.md", "--criteria", path)
    assert [row["status"] for row in found["scorecard"]] == ["unmeasurable"] * 2
    assert found["verdict"] == "inconclusive"
