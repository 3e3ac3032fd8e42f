"""A sweep as the readers give it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from common.files import natural_key
from common.problems import Notice

SKILL = "sweep-stats"


@dataclass(frozen=True)
class Run:
    """One run's results.

    `values` is by dotted name; None marks a field that is there but holds no number. `tallies`
    gives the fields of each nested map, or None for a map that holds anything but counts.
    `config` is flat, unmasked and without seeds or run names, and None when the run records none.
    """

    name: str
    path: Path
    seed: str | None
    values: Mapping[str, float | None]
    config: Mapping[str, Any] | None = None
    tallies: Mapping[str, tuple[str, ...] | None] = field(default_factory=dict)
    zero_filled: frozenset[str] = frozenset()
    units: Mapping[str, str] = field(default_factory=dict)
    last_step: float | None = None
    commit: str | None = None


@dataclass(frozen=True)
class Skipped:
    run: str
    reason: str


@dataclass(frozen=True)
class Sweep:
    path: Path
    kind: Literal["events", "training"]
    runs: tuple[Run, ...]
    skipped: tuple[Skipped, ...] = ()
    notices: tuple[Notice, ...] = ()

    @property
    def name(self) -> str:
        return Path(os.path.abspath(self.path)).name or "sweep"  # noqa: PTH100

    @property
    def started(self) -> int:
        return len(self.runs) + len(self.skipped)

    @property
    def seeds(self) -> list[str]:
        return sorted({run.seed for run in self.runs if run.seed is not None}, key=natural_key)
