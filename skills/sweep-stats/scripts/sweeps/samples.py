"""One metric's values over a set of runs, by run and by seed."""

from collections.abc import Sequence
from dataclasses import dataclass

from common import stats
from sweeps.model import Run

# Writers use the largest float for "infinite", and sums of such values overflow.
LARGEST = 1e300


@dataclass(frozen=True)
class Sample:
    """`values` and `value_seeds` have an entry for each run with a finite value; `seeds` and
    `seed_means` have one for each seed, where a run with no known seed is a seed of its own."""

    runs: int
    unit: str
    values: tuple[float, ...]
    value_seeds: tuple[str | None, ...]
    seeds: tuple[str | None, ...]
    seed_means: tuple[float, ...]
    non_finite: int
    zero_filled: int

    @property
    def has_reps(self) -> bool:
        return len(self.seeds) < len(self.values)


def sample(runs: Sequence[Run], name: str) -> Sample:
    logged = [(run.seed, value) for run in runs if (value := run.values.get(name)) is not None]
    finite = [(seed, value) for seed, value in logged if abs(value) <= LARGEST]
    reps: dict[str, list[float]] = {}
    for seed, value in finite:
        if seed is not None:
            reps.setdefault(seed, []).append(value)
    by_seed: list[tuple[str | None, float]] = [(s, stats.mean(reps[s])) for s in sorted(reps)]
    by_seed += [(seed, value) for seed, value in finite if seed is None]
    return Sample(
        runs=len(runs),
        unit=runs[0].units.get(name, "") if runs else "",
        values=tuple(value for _, value in finite),
        value_seeds=tuple(seed for seed, _ in finite),
        seeds=tuple(seed for seed, _ in by_seed),
        seed_means=tuple(mean for _, mean in by_seed),
        non_finite=len(logged) - len(finite),
        zero_filled=sum(name in run.zero_filled for run in runs),
    )


def seed_test(a: Sample, b: Sample) -> stats.Difference | None:
    """b - a over per-seed means, paired when both have the same seeds. None under two a side."""
    if min(len(a.seeds), len(b.seeds)) < 2:
        return None
    same_seeds = a.seeds == b.seeds and None not in a.seeds
    test = stats.paired if same_seeds else stats.unpaired_for_discovery
    return test(a.seed_means, b.seed_means)


def varies(*samples: Sample) -> bool:
    return len({value for one in samples for value in one.values}) > 1
