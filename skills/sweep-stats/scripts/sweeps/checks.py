"""Warnings about a sweep's design and its losses: whatever could make the figures mislead."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from common import markdown
from common.problems import Notice, counted, listed
from sweeps import configurations
from sweeps.configurations import Configuration
from sweeps.metrics import Metric
from sweeps.model import Run, Sweep

MIN_RUNS = 3
# A training run that ends before this share of its peers' steps has not finished.
FULL_LENGTH = 0.9


def _some(items: Iterable[object], limit: int = 6) -> str:
    return listed((markdown.one_line(item, 100) for item in items), limit)


def of_sweep(sweep: Sweep, parts: Sequence[Sequence[Run]], keys: Sequence[str]) -> Iterator[Notice]:
    """`parts` are the sets of runs that are averaged together, split by the settings `keys`."""
    where = sweep.path
    if sweep.skipped:
        yield Notice(
            "skipped_runs",
            f"{where}: skipped {len(sweep.skipped)} of {counted(sweep.started, 'run')}: "
            f"{_some((f'{entry.run} ({entry.reason})' for entry in sweep.skipped), 4)}. The "
            "figures describe only the runs that finished. Wait for the others, or rerun them.",
        )
    if mixed := sorted({key for runs in parts for key in configurations.varying(runs)}):
        yield Notice(
            "mixed_constants",
            f"{where}: runs that were averaged together differ in {_some(mixed)}, so means and "
            "spreads mix configurations. Separate them with --group-by.",
        )
    commits = [{run.commit[:7] for run in runs if run.commit} for runs in parts]
    if mixed := sorted({commit for found in commits if len(found) > 1 for commit in found}):
        yield Notice(
            "mixed_commits",
            f"{where}: runs that were averaged together come from different commits "
            f"({_some(mixed)}), so they may not be repeats. Check what changed between them.",
        )
    unknown = [run.name for run in sweep.runs if run.config is None]
    if sweep.kind == "training" and unknown and len(sweep.runs) > 1:
        every = len(unknown) == len(sweep.runs)
        which = "the runs record" if every else f"{_some(unknown, 3)} record"
        yield Notice(
            "no_config",
            f"{where}: {which} no config, so they are taken to be repeats of one configuration. "
            "If they are not, save each run's config, or use --group-by folder.",
        )
    yield from _of_size(sweep, parts, grouped=bool(keys))
    yield from _of_reps(sweep, parts)
    if short := [name for runs in parts for name in _unfinished(runs)]:
        yield Notice(
            "uneven_length",
            f"{where}: {_some(short, 4)} ended well before the other runs of that configuration, "
            "so final values come from different stages of training. Unless that is early "
            "stopping, wait for them or move them out.",
        )


def _of_size(sweep: Sweep, parts: Sequence[Sequence[Run]], *, grouped: bool) -> Iterator[Notice]:
    seed_counts = [len({run.seed or run.path for run in runs}) for runs in parts]
    few = sum(count < MIN_RUNS for count in seed_counts)
    if not few:
        return
    if grouped:
        what = f"{few} of {counted(len(parts), 'configuration')} ran on fewer than {MIN_RUNS} seeds"
        remedy = "Run more seeds, or group by fewer settings with --group-by."
    else:
        what = f"{counted(len(sweep.runs), 'run')} of only {counted(seed_counts[0], 'seed')}"
        remedy = f"Run at least {MIN_RUNS} seeds."
    yield Notice(
        "few_seeds",
        f"{sweep.path}: {what}. One seed cannot be tested, and two say little about how much "
        f"seeds differ. {remedy}",
    )


def _of_reps(sweep: Sweep, parts: Sequence[Sequence[Run]]) -> Iterator[Notice]:
    copies, uneven = [], False
    for runs in parts:
        reps = Counter(run.seed for run in runs if run.seed is not None)
        uneven = uneven or len(set(reps.values())) > 1
        seen: dict[object, str] = {}
        for run in runs:
            first = seen.setdefault((run.seed, frozenset(run.values.items())), run.name)
            # Unrelated runs can agree on a figure or two by chance.
            if first != run.name and (run.seed is not None or len(run.values) > 2):
                copies.append(f"{run.name} = {first}")
    if copies:
        yield Notice(
            "identical_runs",
            f"{sweep.path}: some runs repeat another's results exactly ({_some(copies, 3)}). They "
            "add no information, so figures that count them are too sure. Spend runs on more "
            "seeds instead.",
        )
    if uneven:
        yield Notice(
            "uneven_reps",
            f"{sweep.path}: seeds have different numbers of reps, so means and bands weigh some "
            "seeds more than others. Go by the figures over seeds, which weigh them equally.",
        )


def of_lengths(parts: Mapping[str, Sequence[Run]]) -> Iterator[Notice]:
    """`parts` are the sets of runs that are compared with each other, by name."""
    steps = {name: [run.last_step for run in runs if run.last_step] for name, runs in parts.items()}
    ends = {name: markdown.number(max(found), 9) for name, found in steps.items() if found}
    if len(set(ends.values())) > 1:
        yield Notice(
            "lengths_differ",
            f"The lengths differ ({_some(f'{name} ends at {end}' for name, end in ends.items())}), "
            "so a difference may come from the budget alone. Report the budget with the result.",
        )


def _unfinished(runs: Sequence[Run]) -> list[str]:
    steps = {run.name: run.last_step for run in runs if run.last_step is not None}
    longest = max(steps.values(), default=0)
    return [
        f"{name} (at {markdown.number(step, 9)} of {markdown.number(longest, 9)})"
        for name, step in steps.items()
        if step < FULL_LENGTH * longest
    ]


def between(sweep: Sweep, baseline: Sweep, found: Sequence[Configuration]) -> Iterator[Notice]:
    if sweep.seeds != baseline.seeds:
        common = set(sweep.seeds) & set(baseline.seeds)
        only = [
            f"only {one.path} has {_some(own)}"
            for one in (sweep, baseline)
            if (own := [seed for seed in one.seeds if seed not in common])
        ]
        yield Notice(
            "seeds_differ",
            f"The seed sets differ: {'; '.join(only)}. Seeds cannot be paired, so a change has to "
            "stand out from the differences between seeds. The same seeds give a sharper test.",
        )
    if changed := _changed_settings(found):
        what = "header constants" if sweep.kind == "events" else "configs"
        yield Notice(
            "constants_differ",
            f"The {what} differ from the baseline's: {listed(changed, None)}. Whatever moved may "
            "come from any such difference, so check that each is intended.",
        )
    if len(sweep.skipped) * baseline.started != len(baseline.skipped) * sweep.started:
        yield Notice(
            "lost_shares_differ",
            f"The sweeps lost different shares of their runs: {len(sweep.skipped)} of "
            f"{sweep.started}, against {len(baseline.skipped)} of {baseline.started} in the "
            "baseline. If the change makes runs crash, the survivors hide it. Find out why they "
            "were lost.",
        )
    real = {os.path.realpath(run.path) for run in baseline.runs}
    if shared := [run.name for run in sweep.runs if os.path.realpath(run.path) in real]:
        yield Notice(
            "shared_runs",
            f"{counted(len(shared), 'run')} of the sweep ({_some(shared, 3)}) also count as the "
            "baseline, which hides any difference. Check the two paths.",
        )


def _changed_settings(found: Sequence[Configuration]) -> list[str]:
    changes: dict[str, str] = {}
    for one in found:
        before, after = (
            [run.config for run in runs if run.config is not None]
            for runs in (one.baseline, one.runs)
        )
        if not before or not after:
            continue
        for key in configurations.varying([*one.baseline, *one.runs]):
            old, new = (
                {configurations.fingerprint(config, [key]): config for config in side}
                for side in (before, after)
            )
            if old.keys() != new.keys() and (key not in one.config or len(found) == 1):
                was, now = (
                    listed((configurations.shown(key, config) for config in side.values()), 2)
                    for side in (old, new)
                )
                changes.setdefault(key, f"{key} ({was} → {now})")
    return list(changes.values())


def of_metrics(metrics: Sequence[Metric]) -> Iterator[Notice]:
    filled: Counter[str] = Counter()
    non_finite: Counter[str] = Counter()
    absent: Counter[str] = Counter()
    # A baseline that several configurations share counts once.
    samples = {(m.field, id(m.sample)): m.sample for m in metrics}
    samples |= {(m.field, id(c.sample)): c.sample for m in metrics if (c := m.vs_baseline)}
    for (name, _), sample in samples.items():
        filled[name] += sample.zero_filled
        non_finite[name] += sample.non_finite
        absent[name] += sample.runs - len(sample.values) - sample.non_finite
    messages = (
        (
            "zero_filled",
            filled,
            "Absent fields were counted as 0: {}. That is right for counts whose writer omits "
            "zeros. If they were not measured, use --missing skip.",
        ),
        (
            "non_finite",
            non_finite,
            "Non-finite values were left out: {}. The figures describe only the other runs, and "
            "may flatter them. Find out why these runs failed.",
        ),
        (
            "missing_values",
            absent,
            "Values are missing, which lowers n: {}. If absent means 0, use --missing zero.",
        ),
    )
    for code, counts, text in messages:
        if where := [f"{name} in {counted(n, 'run')}" for name, n in sorted(counts.items()) if n]:
            yield Notice(code, text.format(_some(where)))
    stuck = {
        metric.field
        for metric in metrics
        if (change := metric.vs_baseline)
        and change.same_in_every_seed
        and change.evidence != "confirmed"
    }
    if stuck:
        yield Notice(
            "no_spread",
            f"Every seed shows exactly the same change in {_some(sorted(stuck))}. Without spread, "
            "p_seed is an exact permutation p, which only more seeds can lower. Name it with "
            "--metric and use at least 6 seeds.",
        )
