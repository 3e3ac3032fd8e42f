"""What the rubric's checks report."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["blocker", "major", "minor", "nit"]
SEVERITIES: tuple[Severity, ...] = ("blocker", "major", "minor", "nit")


@dataclass(frozen=True)
class Observation:
    """A finding of dimension A to E. `source` is a path, with its line where it has one."""

    dimension: str
    severity: Severity
    source: str
    observation: str
