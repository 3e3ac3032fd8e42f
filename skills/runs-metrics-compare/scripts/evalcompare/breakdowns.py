"""The runs side by side below their totals: by task, category, rubric and helper."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from common import files, stats
from evalcompare.alignment import Alignment
from evalcompare.helpers import taxonomy
from evalcompare.measure import Measure
from evalcompare.verdicts import Column

# Passes, then attempts.
Tally = tuple[int, int]


@dataclass(frozen=True)
class TaskRow:
    """Each tuple has one item a run."""

    task: str
    values: tuple[float, ...]
    passes: tuple[Tally, ...]
    errored: tuple[int, ...]
    # For a harness without transcript files, the log that holds the task.
    transcripts: tuple[tuple[Path, ...], ...]
    flipped: bool
    flaky: bool
    always_fails: bool


@dataclass(frozen=True)
class CategoryRow:
    category: str
    tasks: int
    values: tuple[float, ...]


@dataclass(frozen=True)
class RubricRow:
    """`before` and `after` are from the first and last runs that graded the rubric."""

    task: str
    rubric: str
    passes: tuple[Tally | None, ...]
    before: Tally
    after: Tally
    change: float
    moved: bool


@dataclass(frozen=True)
class Rubrics:
    skipped: tuple[str, ...]
    rows: tuple[RubricRow, ...]


@dataclass(frozen=True)
class Helpers:
    """Counts are None for a run without transcripts."""

    label: str
    buckets: Mapping[str, int | None]
    dom_share: float | None
    unclassified: tuple[str, ...]
    unclassified_calls: Mapping[str, int]
    calls: Mapping[str, int]
    transcripts: int
    bodies: int
    bodies_without_known_call: int
    reliable: bool


def by_task(columns: Sequence[Column], alignment: Alignment, measure: Measure) -> list[TaskRow]:
    """Flips first, led by the last run's losses; then flaky tasks; then those that all fail."""
    rows = []
    for index, task in enumerate(alignment.ids):
        values = tuple(float(column.values[index]) for column in columns)
        attempts = [column.tasks[task] for column in columns]
        passes = tuple((sum(bool(each.passed) for each in own), len(own)) for own in attempts)
        rows.append(
            TaskRow(
                task,
                values,
                passes,
                tuple(sum(each.errored for each in own) for own in attempts),
                tuple(
                    tuple(each.transcript for each in own if each.transcript) or (column.run.path,)
                    for column, own in zip(columns, attempts, strict=True)
                ),
                flipped=max(values) - min(values) > 1e-12 * max(map(abs, values)),
                flaky=measure.bounded and any(0 < passed < tries for passed, tries in passes),
                always_fails=measure.errors_are_zero and not any(values),
            )
        )
    sign = 1 if measure.goal == "max" else -1

    def order(row: TaskRow) -> tuple[object, ...]:
        gains = [round(sign * (row.values[-1] - value), 12) for value in row.values]
        losses = min(gains[0], 0), min(gains)
        return not row.flipped, losses, -gains[0], not row.flaky, not row.always_fails

    return sorted(rows, key=order)


def by_category(columns: Sequence[Column], alignment: Alignment) -> list[CategoryRow]:
    members = defaultdict(list)
    for index, category in enumerate(alignment.categories or ()):
        members[category].append(index)
    return [
        CategoryRow(name, len(own), tuple(stats.mean(c.values[own].tolist()) for c in columns))
        for name, own in sorted(members.items(), key=lambda item: -len(item[1]))
    ]


def by_rubric(columns: Sequence[Column]) -> Rubrics:
    """Regressions first."""
    graded: dict[tuple[str, str], list[list[bool]]] = defaultdict(lambda: [[] for _ in columns])
    for index, column in enumerate(columns):
        for attempt in (each for own in column.tasks.values() for each in own):
            for rubric, passed in (attempt.rubrics or {}).items():
                graded[attempt.task, rubric][index].append(passed)
    rows = []
    for (task, rubric), grades in graded.items():
        passes = tuple((sum(own), len(own)) if own else None for own in grades)
        known = [tally for tally in passes if tally]
        rates = [passed / tries for passed, tries in known]
        change, moved = rates[-1] - rates[0], len(set(rates)) > 1
        rows.append(RubricRow(task, rubric, passes, known[0], known[-1], change, moved))
    rows.sort(
        key=lambda row: (
            not row.moved,
            row.change >= 0,
            -round(abs(row.change), 9),
            files.natural_key(f"{row.task} {row.rubric}"),
        )
    )
    skipped = (c.label for index, c in enumerate(columns) if not any(r.passes[index] for r in rows))
    return Rubrics(tuple(skipped), tuple(rows))


def by_helper(column: Column) -> Helpers:
    read = [each.helpers for own in column.tasks.values() for each in own if each.helpers]
    known = taxonomy.load().helpers
    buckets: Counter[str] = Counter()
    calls: Counter[str] = Counter()
    unclassified: Counter[str] = Counter()
    for form, count in (item for transcript in read for item in transcript.forms.items()):
        if form in known:
            bucket, name = known[form]
            buckets[bucket] += count
            calls[name] += count
        else:
            unclassified[form] += count
    on_page = buckets.total() - buckets["navigation"]
    bodies = sum(transcript.bodies for transcript in read)
    blank = sum(transcript.bodies_without_known_call for transcript in read)
    return Helpers(
        column.label,
        {bucket: buckets[bucket] if read else None for bucket in taxonomy.BUCKETS},
        sum(buckets[bucket] for bucket in taxonomy.DOM_BUCKETS) / on_page if on_page else None,
        tuple(form for form, _ in unclassified.most_common()),
        dict(unclassified.most_common()),
        dict(calls.most_common()),
        len(read),
        bodies,
        blank,
        reliable=2 * blank <= bodies,
    )
