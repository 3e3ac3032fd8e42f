"""What every benchmark shares: whole-process measurement, and the row that reports a figure."""

import contextlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TRIALS = 10_000


@dataclass(frozen=True)
class Figure:
    """One measured row. `met` is None where there is no target."""

    case: str
    measured: str
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def script(skill: str) -> list[str]:
    """The command that starts a skill's script."""
    (path,) = (ROOT / "skills" / skill / "scripts").glob("*.py")
    return [sys.executable, str(path)]


def cost(
    command: Sequence[object], repeats: int = 3, variables: Mapping[str, str] | None = None
) -> Cost:
    """The best wall time of a command, and the peak memory of its largest process."""
    environment = {**os.environ, "PYTHONPATH": "", **(variables or {})}
    costs = []
    for _ in range(repeats):
        # A child starts with its parent's peak memory, so a small process does the measuring.
        report = subprocess.check_output(
            [sys.executable, "-I", "-S", __file__, *map(str, command)], env=environment
        )
        costs.append(Cost(*map(float, report.split())))
    return Cost(min(c.seconds for c in costs), max(c.megabytes for c in costs))


def total_megabytes(command: Sequence[object], variables: Mapping[str, str] | None = None) -> float:
    """The peak memory of a command and its workers together, with shared pages counted once.

    It is sampled from Linux's /proc, which slows the command, so it is measured apart from time.
    """
    environment = {**os.environ, "PYTHONPATH": "", **(variables or {})}
    peak = 0
    with subprocess.Popen(
        list(map(str, command)), env=environment, stdout=subprocess.DEVNULL
    ) as job:
        while job.poll() is None:
            with contextlib.suppress(OSError):
                lists = Path(f"/proc/{job.pid}/task").glob("*/children")
                family = [job.pid, *(pid for path in lists for pid in path.read_text().split())]
                usage = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in family)
                peak = max(peak, sum(map(int, re.findall(r"(?m)^Pss: +(\d+)", usage))))
            time.sleep(0.005)
    return peak * 1024 / 1e6


def _measure(command: list[str]) -> None:
    import resource

    start = time.perf_counter()
    # A pipe, because grep stops at its first match when it writes to /dev/null.
    subprocess.run(command, stdout=subprocess.PIPE, check=True)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


if __name__ == "__main__":
    _measure(sys.argv[1:])
