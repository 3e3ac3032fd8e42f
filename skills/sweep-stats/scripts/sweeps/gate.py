"""--gate unchanged: whether the data show that every metric stayed within ±10%."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from common import gates, stats
from sweeps.metrics import NOISE_PCT, Change, Metric, reaches
from sweeps.model import Sweep


@dataclass(frozen=True)
class Gate:
    """`failed` and `undecided` name the metrics; `uneven_losses` keeps the gate from passing."""

    name: str
    outcome: gates.Outcome
    failed: tuple[str, ...]
    undecided: tuple[str, ...]
    uneven_losses: bool


def unchanged(metrics: Sequence[tuple[str, Metric]], sweep: Sweep, baseline: Sweep) -> Gate:
    outcomes = [
        (label, outcome(metric, metric.vs_baseline))
        for label, metric in metrics
        if metric.vs_baseline
    ]
    failed = tuple(label for label, found in outcomes if found == "failed")
    undecided = tuple(label for label, found in outcomes if found == "undecided")
    uneven = _lost_unevenly(len(sweep.runs), sweep.started, len(baseline.runs), baseline.started)
    if failed:
        return Gate("unchanged", "failed", failed, undecided, uneven)
    passed = outcomes and not undecided and not uneven
    return Gate("unchanged", "passed" if passed else "undecided", failed, undecided, uneven)


def outcome(metric: Metric, change: Change) -> gates.Outcome:
    size = change.delta_pct_seed
    # A tested change has no percentage only when it starts from zero.
    if change.evidence == "confirmed" and (size is None or reaches(size, NOISE_PCT)):
        return "failed"
    if size is None or _lost_unevenly(
        metric.n, metric.sample.runs, change.baseline_n, change.sample.runs
    ):
        return "undecided"
    # Where every seed shows the same change there is no interval, and that change is all there is.
    bounds = (size,) if change.test == "permutation" else change.ci95_pct_seed
    inside = bounds and not any(reaches(bound, NOISE_PCT) for bound in bounds)
    return "passed" if inside else "undecided"


def _lost_unevenly(kept_a: int, runs_a: int, kept_b: int, runs_b: int) -> bool:
    """Whether one side lost more runs than chance explains, so that its survivors prove nothing."""
    return fisher_p(runs_a - kept_a, runs_a, runs_b - kept_b, runs_b) < stats.ALPHA


def fisher_p(count_a: int, total_a: int, count_b: int, total_b: int) -> float:
    """Fisher's exact test of two shares, two-sided."""
    count = count_a + count_b
    ways = [math.comb(total_a, k) * math.comb(total_b, count - k) for k in range(count + 1)]
    return sum(way for way in ways if way <= ways[count_a]) / sum(ways)
