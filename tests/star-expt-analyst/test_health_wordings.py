"""What frameworks, launchers and schedulers print. wordings.tsv is model-written and -labelled."""

from pathlib import Path

import pytest

from support.analyst_files import TRACEBACK, progress, result, write

TABLE = Path(__file__).with_name("wordings.tsv").read_text(encoding="utf-8")
WORDINGS = [row.split("\t") for row in TABLE.splitlines()]
OOM = TRACEBACK + "torch.OutOfMemoryError: CUDA out of memory.\n"
FINISHED = progress() + "Training finished\n"


def watched(folder, logs):
    found = result("watch", write(folder, logs if isinstance(logs, dict) else {"a.log": logs}))
    return found["state"], [(f["kind"], f["severity"], f["line"]) for f in found["health"]]


@pytest.mark.parametrize(("kind", "line"), WORDINGS)
def test_wording(tmp_path, kind, line):
    if kind == "none":
        assert watched(tmp_path, f"{line}\n{progress()}{line}\n")[1] == []
    else:
        severity = "major" if kind == "non_finite" else "blocker"
        assert (kind, severity, 6) in watched(tmp_path, f"{progress(1, 5)}{line}\n")[1]


def prefixed(prefix, text):
    return "".join(f"{prefix}{line}\n" for line in text.splitlines())


@pytest.mark.parametrize(
    ("after", "first"),
    [
        (
            f"{TRACEBACK}RuntimeError: Caught RuntimeError in replica 0\nOriginal {OOM}",
            ("oom", "blocker", 13),
        ),
        (prefixed("WARNING stderr: ", OOM), ("oom", "blocker", 9)),
        (
            prefixed(" 0: ", f"{TRACEBACK}    except KeyboardInterrupt:\nValueError: x"),
            ("traceback", "blocker", 10),
        ),
        ("RuntimeError: shapes differ\n" + "Job statistics\n" * 30, ("traceback", "blocker", 6)),
        ("ERROR RuntimeError: shapes differ\nwandb: Synced 5 files\n", ("traceback", "blocker", 6)),
        (OOM + "wandb: Network error, retrying\nwandb: Synced 5 files\n", ("oom", "blocker", 9)),
        (
            f"Exception in thread Stats:\n{TRACEBACK}BrokenPipeError: x\n{progress(6, 8)}",
            ("traceback", "minor", 10),
        ),
        (
            f"{TRACEBACK}OSError: [Errno 16] Device or resource busy: '.nfs01'\n",
            ("traceback", "minor", 9),
        ),
        (TRACEBACK + "_queue.Empty\n", ("traceback", "blocker", 9)),
        (
            f"{TRACEBACK}socket.timeout: timed out\nResuming\n{progress(6, 8)}",
            ("traceback", "minor", 9),
        ),
        (
            "Watchdog caught collective operation timeout\n" + progress(6, 7),
            ("distributed", "blocker", 6),
        ),
        ("slurmstepd: error: Detected 1 oom-kill event\n" + progress(6, 7), ("oom", "blocker", 6)),
        ("NaN loss detected, skipping batch\nTraining finished\n", ("non_finite", "minor", 6)),
        ("Killed\nLoaded checkpoint last.pt\n" + progress(6, 8), ("killed", "minor", 6)),
    ],
)
def test_what_is_named_first(tmp_path, after, first):
    assert watched(tmp_path, progress(1, 5) + after)[1][0] == first


@pytest.mark.parametrize(("out", "err"), [("job.out", "job.err"), ("job.o12", "job.e12")])
@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("AttributeError: 'MessageFactory' object has no attribute 'GetPrototype'\n", "minor"),
        ("W bfc_allocator.cc:245] Allocator ran out of memory trying to allocate 2GiB\n", "minor"),
        (OOM, "blocker"),
    ],
)
def test_a_caught_error_is_judged_with_the_other_stream(tmp_path, out, err, text, severity):
    assert watched(tmp_path, {out: FINISHED, err: text})[1][0][1] == severity


@pytest.mark.parametrize("line", ["Epoch 0 val_loss: inf", "Epoch 0: 0%| | 0/9 [?it/s, loss=nan]"])
def test_a_loss_without_a_value_yet_is_no_signal(tmp_path, line):
    assert watched(tmp_path, f"{line}\n{FINISHED}")[1] == []


@pytest.mark.parametrize(
    ("log", "state"),
    [
        ("Loading checkpoint shards: 100%|██| 2/2 [00:01<00:00, 1.2it/s]", "running"),
        ("Epoch 3: 100%|██| 10/10 [00:01<00:00, 9it/s, loss=0.3]", "running"),
        ("Epoch [5/5], Step [100/300], Loss: 0.3000", "running"),
        ("Epoch [5/5], Step [300/300], Loss: 0.3000", "ended"),
        ("Epoch 5/6\n100/100 [======] - 1s 2ms/step - loss: 0.3000", "running"),
        ("Epoch 6/6\n100/100 [======] - 1s 2ms/step - loss: 0.3000", "ended"),
    ],
)
def test_a_full_inner_bar_does_not_end_the_job(tmp_path, log, state):
    assert watched(tmp_path, log + "\n")[0] == state


def test_a_term_that_never_had_a_value_is_minor(tmp_path):
    log = progress().replace("\n", " aux_loss=nan\n")
    assert watched(tmp_path, log)[1] == [("non_finite", "minor", 1)]
