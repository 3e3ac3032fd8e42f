"""star-expt-analyst on huge logs, beside grep for the same signals."""

import math
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from string import ascii_lowercase

from bench.measure import Cost, Figure, cost, script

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


def _write_shaped(path: Path, line_of: Callable[[int, random.Random, bool], str]) -> Path:
    """300 MB of lines that may depend on their step, and on being in the second half."""
    rng, step = random.Random(0), 1
    with path.open("w", encoding="utf-8", newline="") as log:
        while (size := log.tell()) < 300e6:
            log.write("".join(line_of(n, rng, size > 150e6) for n in range(step, step + 5000)))
            step += 5000
    return path


def _step(step: int, loss: float | None = None) -> str:
    return f"step {step} loss={loss or 1 + 9 / step**0.3:.4f} lr=1.0e-04 grad_norm=0.512"


_WORDS = ["".join(random.Random(n).choices(ascii_lowercase, k=3 + n % 7)) for n in range(5000)]
SHAPES: dict[str, Callable[[int, random.Random, bool], str]] = {
    "NaN from half-way": lambda n, _, late: _step(n, math.nan if late else None) + "\n",
    "progress bar": lambda n, _, __: (
        f"\r{n % 5000 // 50:3}%|#####     | {n % 5000}/5000 [00:10<00:20, 9.1it/s, {_step(n)}]"
        + "\n" * (n % 5000 == 4999)
    ),
    "words that vary": lambda n, rng, _: f"{_step(n)} {' '.join(rng.choices(_WORDS, k=8))}\n",
}


def _beside_grep(name: str, ours: Cost, log: Path) -> Figure:
    grep = cost(["grep", "-ciE", SIGNALS, log], variables={"LC_ALL": "C"})
    ratio = ours.seconds / grep.seconds
    measured = f"{ours}; grep {grep.seconds:.2f} s; {ratio:.1f}×"
    return Figure(name, measured, f"≤ {MAX_RATIO}× grep", ratio <= MAX_RATIO)


def figures(scratch: Path) -> Iterator[Figure]:
    analyst, log = script("star-expt-analyst"), scratch / "train.log"
    ours = cost([*analyst, "watch", _write_log(log, 300)])
    yield _beside_grep("watch, 300 MB", ours, log)
    for name, line_of in SHAPES.items():
        shaped = cost([*analyst, "watch", _write_shaped(log, line_of)], repeats=2)
        with log.open("a") as file:
            file.write("\nKilled\n")  # grep fails where nothing matches.
        yield _beside_grep(f"watch, 300 MB, {name}", shaped, log)
    scored = cost([*analyst, _write_log(log, 1000), "--expect", "best(val_loss) < 2"], repeats=1)
    target = f"< {MAX_MEGABYTES} MB"
    yield Figure("analyse and score, 1 GB", str(scored), target, scored.megabytes < MAX_MEGABYTES)
    large = cost([*analyst, "watch", _write_log(log, 3000)], repeats=2)
    is_linear = large.seconds <= 10 * ours.seconds and large.megabytes < MAX_MEGABYTES
    yield Figure("watch, 3 GB", str(large), f"≤ 10× the time, {target}", is_linear)
