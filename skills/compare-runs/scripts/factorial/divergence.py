"""Cells whose replicates were built differently, or scored far apart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

from factorial import stacks
from factorial.cells import Cell
from factorial.model import Factors, Requirements, Run

MOST_CELLS = 5
# The range within a cell that counts as wide, and how much such a range weighs in choosing cells.
WIDE = {"requirement_pass": (0.3, 5.0), "test_coverage": (0.6, 1.0), "code_quality": (0.6, 0.5)}


@dataclass(frozen=True)
class Split:
    score: str
    low: float
    high: float


@dataclass(frozen=True)
class Row:
    path: str
    replicate: int
    technologies: stacks.ByRole | None
    sources: tuple[str, ...]
    shape: str | None
    requirements: Requirements | None
    scores: dict[str, float | None]
    run: Run = field(repr=False)


@dataclass(frozen=True)
class Divergence:
    cell: str
    factors: Factors
    differs_in: list[str]
    splits: list[Split]
    replicates: list[Row]
    weight: float = field(repr=False)


def find(cells: Sequence[Cell]) -> tuple[list[Divergence], list[Divergence]]:
    """The cells that diverge most, and the others that diverge, each in the design's order."""
    found = [each for each in map(_examine, cells) if each.differs_in or each.splits]
    most = set(sorted(range(len(found)), key=lambda index: -found[index].weight)[:MOST_CELLS])
    return (
        [each for index, each in enumerate(found) if index in most],
        [each for index, each in enumerate(found) if index not in most],
    )


def explained_by_flags(cells: Sequence[Cell]) -> list[str]:
    """Cells whose scores split widely only through runs that are flagged."""
    return [cell.path for cell in cells if _splits(cell.counted) and not _splits(_sound(cell))]


def _sound(cell: Cell) -> list[Run]:
    return [run for run in cell.counted if not run.flags]


def _examine(cell: Cell) -> Divergence:
    technologies = stacks.comparable(cell.counted)
    # Pairs of distinct stacks, since a cell can hold hundreds of replicates.
    kinds = Counter(tuple(each.items()) for each in technologies if each)
    differing: Counter[str] = Counter()
    for a, b in combinations(kinds, 2):
        for role in stacks.differing_roles(dict(a), dict(b)):
            differing[role] += kinds[a] * kinds[b]
    pairs = max(kinds.total() * (kinds.total() - 1) // 2, 1)
    splits = _splits(_sound(cell))
    weight = sum(stacks.WEIGHTS[role] * count / pairs for role, count in differing.items())
    weight += sum(WIDE[split.score][1] * (split.high - split.low) for split in splits)
    rows = [
        Row(
            run.path,
            run.replicate,
            stack,
            run.stack.sources,
            run.stack.shape,
            run.evaluation.requirements if run.evaluation else None,
            {score: _score(run, score) for score in WIDE},
            run,
        )
        for run, stack in zip(cell.counted, technologies, strict=True)
    ]
    roles = [role for role in stacks.WEIGHTS if role in differing]
    return Divergence(cell.path, cell.factors, roles, splits, rows, weight)


def _score(run: Run, name: str) -> float | None:
    if name != "requirement_pass":
        return run.scores.get(name)
    requirements = run.evaluation.requirements if run.evaluation else None
    return requirements.share if requirements else None


def _splits(runs: Sequence[Run]) -> list[Split]:
    splits = []
    for name, (wide, _) in WIDE.items():
        values = [value for run in runs if (value := _score(run, name)) is not None]
        if values and round(max(values) - min(values), 9) >= wide:
            splits.append(Split(name, min(values), max(values)))
    return splits
