"""One run, or a folder of runs."""

import os

import pytest

from common.training.discovery import locate
from support.training_files import write

CONTENT = {
    ".jsonl": '{"step": 1, "loss": 2}\n{"step": 2, "loss": 1}\n',
    ".json": '{"log_history": [{"step": 1, "loss": 2}]}',
    ".csv": "step,loss\n1,2\n",
    ".yaml": "lr: 1\n",
}
LAYOUTS = {
    "checkpoints are not seeds": (
        "checkpoint-1/trainer_state.json checkpoint-2/trainer_state.json",
        ".",
    ),
    "logs named for roles": ("train.log eval.log rank0.log rank1.log", "."),
    "a run with several logs": ("config.yaml first.log second.log", "."),
    "a tracker's folder": ("config.yaml lightning_logs/version_0/metrics.csv", "."),
    "logs, with notes": ("a.txt b.txt README.md notes.txt", "a.txt b.txt"),
    "seed files under one config": ("config.yaml seed1.csv seed2.csv", "seed1.csv seed2.csv"),
    "runs beside their summary": ("results.csv a/metrics.jsonl b/metrics.jsonl", "a b"),
    "runs beside a launcher's log": ("launch.log a/metrics.jsonl b/train.log", "a b"),
    "a seed that never logged": ("seed-0/metrics.jsonl seed-1/config.yaml", "seed-0 seed-1"),
    "versions": (
        "logs/version_0/metrics.csv logs/version_1/metrics.csv",
        "logs/version_0 logs/version_1",
    ),
    "stdout and stderr of two jobs": ("j1.out j1.err j2.out j2.err", "j1.out j2.out"),
    "each seed's log and table": ("s1.log s1.csv s2.log s2.csv", "s1.csv s2.csv"),
}


@pytest.mark.parametrize(("paths", "runs"), LAYOUTS.values(), ids=LAYOUTS)
def test_layout(tmp_path, paths, runs):
    for name in paths.split():
        write(tmp_path / name, CONTENT.get(os.path.splitext(name)[1], "step=1 loss=2\n"))  # noqa: PTH122
    assert [run.path for run in locate(tmp_path, [])] == [tmp_path / run for run in runs.split()]


def test_a_link_loop_and_a_pipe_end_the_search_normally(tmp_path):
    for name in "ab":
        write(tmp_path / name / "metrics.jsonl", CONTENT[".jsonl"])
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to(tmp_path / "self")
    os.mkfifo(tmp_path / "live.log")
    notices = []
    assert [run.path.name for run in locate(tmp_path, notices)] == ["a", "b"]
    assert "not a regular file" in notices[0].message
