"""Numbers as people quote them, and whether a source bears one out."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from analyst.metrics import citations

_NUMBER = re.compile(
    r"(?<![A-Za-z\d_.@§#])(?<![A-Za-z]-)(?P<sign>(?<![\d%)])[-−])?"
    r"(?P<digits>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,40})(?:\.\d{1,40})?(?:[eE][-+]?\d{1,3})?)"
    r"(?![\d_]|\.\d)(?P<percent>\s?%)?"
)
_NAME_BEFORE = re.compile(
    r"([A-Za-z][\w/@.-]*?)[`*]*\s*(?:[=:：]|\b(?:is|was|of|reached)|为)?\s*[`*]*$"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d:\d\d(?::\d\d)?|(?:\b[vV]|§\s?)\d+(?:\.\d+)*")


@dataclass(frozen=True)
class Quoted:
    text: str
    digits: str
    is_percent: bool
    start: int
    end: int

    @property
    def is_measurement(self) -> bool:
        """A whole number is as often an epoch, a count or a list marker."""
        return self.is_percent or not self.digits.lstrip("-").isdigit()

    def rounds(self, value: float) -> bool:
        """Whether `value`, or that share as a percentage, rounds to this number."""
        if not math.isfinite(value):
            return False
        exact, half = Decimal(repr(float(value))), citations.half_step(self.digits)
        forms = (exact, exact * 100) if self.is_percent and abs(exact) <= 2 else (exact,)
        return any(abs(form - Decimal(self.digits)) <= half for form in forms)

    def is_among(self, values: Iterable[float]) -> bool:
        # Exact decimals are slow, so only the values that come near are tried.
        centre, reach = float(self.digits), 2 * float(citations.half_step(self.digits))
        reach += 1e-12 * abs(centre)
        near = (v for v in values if min(abs(v - centre), abs(100 * v - centre)) <= reach)
        return any(map(self.rounds, near))


def numbers_in(text: str) -> list[Quoted]:
    undated = _DATE.sub(lambda match: " " * len(match[0]), text)
    return [
        Quoted(
            m[0],
            "-" * bool(m["sign"]) + m["digits"].replace(",", ""),
            bool(m["percent"]),
            *m.span(),
        )
        for m in _NUMBER.finditer(undated)
    ]


def name_before(text: str) -> str:
    """The word that a number at the end of `text` is the value of, as in `val_acc = `."""
    named = _NAME_BEFORE.search(text[-80:])
    return named[1] if named else ""


def values_in(line: str) -> list[float]:
    """Every number on a source's line, read both with and without commas as separators."""
    plain = re.findall(r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", line)
    grouped = [quoted.digits for quoted in numbers_in(line) if "," in quoted.text]
    return [float(number) for number in plain + grouped]
