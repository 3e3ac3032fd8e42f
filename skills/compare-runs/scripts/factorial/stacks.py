"""When two replicates were built differently, as opposed to described differently."""

from collections.abc import Mapping, Sequence

from factorial import technologies
from factorial.model import Run

# How much a difference in each role matters.
WEIGHTS = {"framework": 3, "storage": 3, "library": 2, "driver": 1}
# A program may well have no ORM or dataframe library, and whoever describes one that has says so.
# Every program has the other roles, so silence about them proves nothing.
_OPTIONAL = "library"

ByRole = Mapping[str, tuple[str, ...]]


def comparable(runs: Sequence[Run]) -> list[ByRole | None]:
    """Each run's technologies by role, or None where nothing names any."""
    in_cell = frozenset().union(*(run.stack.named for run in runs))
    return [
        _by_role(run.stack.named | (run.stack.hinted & in_cell)) if run.stack.named else None
        for run in runs
    ]


def _by_role(names: frozenset[str]) -> ByRole:
    vocabulary = technologies.vocabulary()
    roles = {}
    for role in WEIGHTS:
        own = {name for name in names if vocabulary.roles[name] == role}
        roles[role] = tuple(sorted(own - vocabulary.weak or own, key=str.lower))
    return roles


def differing_roles(a: ByRole, b: ByRole) -> list[str]:
    return [
        role
        for role in WEIGHTS
        if a[role] != b[role] and (role == _OPTIONAL or (a[role] and b[role]))
    ]


def distinct(stacks: Sequence[ByRole]) -> int:
    """How many stacks it takes to account for every replicate."""
    kinds: list[ByRole] = []
    for stack in sorted(stacks, key=lambda each: -sum(map(bool, each.values()))):
        if all(differing_roles(stack, kind) for kind in kinds):
            kinds.append(stack)
    return len(kinds)
