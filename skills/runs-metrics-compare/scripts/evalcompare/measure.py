"""What is compared: one number a task, from its attempts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from common import markdown, stats
from common.stats import Interval
from evalcompare.model import Attempt, Run


@dataclass(frozen=True)
class Measure:
    """`name` is success_rate or mean_score; `bounded` says that its values lie in 0..1."""

    name: str
    goal: str
    bounded: bool

    @property
    def errors_are_zero(self) -> bool:
        """Elsewhere no value stands for a failure, so an ungraded attempt is left out."""
        return self.bounded and self.goal == "max"

    def of_task(self, attempts: Iterable[Attempt]) -> float | None:
        values = [each.passed if self.name == "success_rate" else each.score for each in attempts]
        if self.errors_are_zero:
            return average(value or 0 for value in values)
        return average(values)

    def show(self, value: float | None) -> str:
        return markdown.percent(value) if self.name == "success_rate" else markdown.number(value)

    def show_interval(self, bounds: Interval | None) -> str:
        if bounds is None or self.name != "success_rate":
            return markdown.interval(bounds)
        return f"[{markdown.percent(bounds[0])}, {markdown.percent(bounds[1])}]"

    def show_size(self, value: float, sign: str = "") -> str:
        """A difference: of rates in percentage points, of scores in their own units."""
        if self.name != "success_rate":
            return (markdown.signed if sign else markdown.number)(value, 3)
        return f"{_points(value, sign)} points"

    def show_change_interval(self, bounds: Interval | None) -> str:
        if bounds is None or self.name != "success_rate":
            return markdown.interval(bounds, sign=True)
        return f"[{_points(bounds[0], '+')}, {_points(bounds[1], '+')}]"


def _points(fraction: float, sign: str) -> str:
    decimals = 2 if 0 < abs(fraction) < 0.001 else 1
    return f"{100 * fraction:{sign if fraction else ''}.{decimals}f}"


def average(values: Iterable[float | None]) -> float | None:
    """The mean of the values that are known."""
    known = [value for value in values if value is not None]
    return stats.mean(known) if known else None


def choose(runs: Sequence[Run], goal: str | None) -> Measure:
    """Passes where every run has them; the score where one gives only partial credit."""
    scores = {each.score for run in runs for each in run.attempts if each.score is not None}
    pass_or_fail = all(
        run.has_verdicts or all(each.score in (None, 0, 1) for each in run.attempts) for run in runs
    )
    lower = any(run.lower_is_better for run in runs)
    return Measure(
        "success_rate" if pass_or_fail else "mean_score",
        goal or ("min" if lower else "max"),
        pass_or_fail or all(0 <= score <= 1 for score in scores),
    )
