"""Which configurations can be told apart, on one metric."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from common import stats
from sweeps.metrics import Contrast, Metric, percent_change
from sweeps.samples import seed_test

# Past this, only the reference's pairs are tested and the rest count as p = 1, which is cautious.
MAX_PAIRS = 1000


@dataclass(frozen=True)
class Pair:
    """Two configurations, neither of them the reference. `delta` is b less a."""

    a: str
    b: str
    delta: float
    p_holm: float
    differs: bool


@dataclass(frozen=True)
class Ranking:
    """`chosen_by` is baseline, lowest or highest. `goal` is None when the name does not tell it.

    `order` lists the configurations that have a value, best (or else highest) mean first. `differ`,
    `tied` and `untested` split the others by their test against `reference`.
    """

    field: str
    goal: str | None
    reference: str
    chosen_by: str
    comparisons: int
    order: tuple[str, ...]
    differ: tuple[str, ...]
    tied: tuple[str, ...]
    untested: tuple[str, ...]
    other_pairs: tuple[Pair, ...]


def rank(
    name: str, by_group: Mapping[str, Metric], goal: str | None, baseline: str | None
) -> tuple[Ranking, dict[str, Contrast]]:
    """Test each configuration against `baseline`, else against the one with the best mean.

    Any configuration could have come out best by luck, so a picked reference is corrected over
    every pair of configurations, and a named one over its own pairs only.
    """
    means = {group: metric.mean for group, metric in by_group.items() if metric.mean is not None}
    order = sorted(means, key=means.__getitem__, reverse=goal != "min")
    reference = baseline or order[0]
    others = [group for group in dict.fromkeys([*order, *by_group]) if group != reference]
    tests = {
        group: test
        for group in others
        if (test := seed_test(by_group[reference].sample, by_group[group].sample))
    }
    p_values = [test.p for test in tests.values()]
    rest = {}
    if baseline is None and (pairs := len(tests) * (len(tests) - 1) // 2) > MAX_PAIRS:
        p_values += [1.0] * pairs
    elif baseline is None:
        every = {
            (a, b): seed_test(by_group[a].sample, by_group[b].sample)
            for a, b in combinations(tests, 2)
        }
        rest = {pair: test for pair, test in every.items() if test}
        p_values += [test.p for test in rest.values()]
    corrected = stats.holm(p_values)
    base = means.get(reference)
    contrasts = {
        group: Contrast(
            test.delta,
            test.test,
            test.p,
            adjusted,
            adjusted < stats.ALPHA,
            percent_change(test.delta, base),
        )
        for (group, test), adjusted in zip(tests.items(), corrected, strict=False)
    }
    ranking = Ranking(
        field=name,
        goal=goal,
        reference=reference,
        chosen_by="baseline" if baseline else "lowest" if goal == "min" else "highest",
        comparisons=len(p_values),
        order=tuple(order),
        differ=tuple(group for group in tests if contrasts[group].differs),
        tied=tuple(group for group in tests if not contrasts[group].differs),
        untested=tuple(group for group in others if group not in tests),
        other_pairs=tuple(
            Pair(*pair, test.delta, adjusted, adjusted < stats.ALPHA)
            for (pair, test), adjusted in zip(rest.items(), corrected[len(tests) :], strict=False)
        ),
    )
    return ranking, contrasts
