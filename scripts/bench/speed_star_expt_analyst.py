"""star-expt-analyst on huge logs, beside grep for the same signals."""

import random
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Figure, cost, script

SIGNALS = (
    r"traceback \(most recent|out of memory|oom-kill|killed|segmentation fault|cancelled"
    r"|due to time limit|keyboardinterrupt|nccl (error|timeout)|watchdog caught|no space left"
    r"|disk quota|loss[=: ]+(nan|inf)|diverged"
)
MAX_RATIO, MAX_MEGABYTES = 8, 150


def _write_log(path: Path, megabytes: int) -> Path:
    """A trainer's lines with a rare validation line, ending in a crash."""
    rng, step = random.Random(0), 0
    tails = [
        f"loss={1 + rng.random():.4f} lr={rng.random() / 1e3:.3e} grad_norm={rng.random():.3f} "
        f"tokens/s={rng.randrange(90_000, 110_000)}\n"
        for _ in range(5000)
    ]
    with path.open("w") as log:
        while log.tell() < megabytes * 1e6:
            prefix = f"2026-07-20 09:00:{step % 60:02},123 [INFO] trainer: step"
            log.write("".join(f"{prefix} {n} {tail}" for n, tail in enumerate(tails, step + 1)))
            step += len(tails)
            log.write(f"{prefix} {step} val_loss={1 + 1e4 / step:.4f}\n")
        log.write("RuntimeError: CUDA out of memory.\n")
    return path


def figures(scratch: Path) -> Iterator[Figure]:
    analyst, log = script("star-expt-analyst"), scratch / "train.log"
    ours = cost([*analyst, "watch", _write_log(log, 300)])
    grep = cost(["grep", "-ciE", SIGNALS, log], variables={"LC_ALL": "C"})
    ratio = ours.seconds / grep.seconds
    measured = f"{ours}; grep {grep.seconds:.2f} s; {ratio:.1f}×"
    yield Figure("watch, 300 MB", measured, f"≤ {MAX_RATIO}× grep", ratio <= MAX_RATIO)
    scored = cost([*analyst, _write_log(log, 1000), "--expect", "best(val_loss) < 2"], repeats=1)
    target = f"< {MAX_MEGABYTES} MB"
    yield Figure("analyse and score, 1 GB", str(scored), target, scored.megabytes < MAX_MEGABYTES)
    large = cost([*analyst, "watch", _write_log(log, 3000)], repeats=2)
    is_linear = large.seconds <= 10 * ours.seconds and large.megabytes < MAX_MEGABYTES
    yield Figure("watch, 3 GB", str(large), f"≤ 10× the time, {target}", is_linear)
