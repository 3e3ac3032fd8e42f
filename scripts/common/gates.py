"""The --gate rules for CI. A gate passes on evidence, never on the lack of it."""

from typing import Literal

Outcome = Literal["passed", "failed", "undecided"]
EXIT_CODES: dict[Outcome, int] = {"passed": 0, "failed": 1, "undecided": 3}


def better(*, b_wins: bool, a_wins: bool, equivalent: bool) -> Outcome:
    if b_wins:
        return "passed"
    return "failed" if a_wins or equivalent else "undecided"


def no_worse(gain: tuple[float, float] | None, margin: float) -> Outcome:
    """`gain` is the 95% interval of B's advantage over A, positive where B is better."""
    if gain is None:
        return "undecided"
    if gain[0] > -margin:
        return "passed"
    return "failed" if gain[1] < -margin else "undecided"
