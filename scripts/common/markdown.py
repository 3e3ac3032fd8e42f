"""Markdown pieces and number formats, so that the five reports read alike.

`text`, `code` and `fenced` make a run's own words safe. `table` and `bullets` take Markdown.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from common.problems import Notice

UNKNOWN = "n/a"
MAX_REPORT_CHARACTERS = 20_000

_MARKUP = re.compile(
    r"[\\`*\[\]|$~]|<(?=[^\s=\d])|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])"
    r"|^(?:[#>]|[-+](?= ))|(?<=^\d)[.)](?= )"
)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")

T = TypeVar("T")


def one_line(value: object, limit: int | None = None) -> str:
    """Plain text with control characters spelled out, cut to `limit` characters."""
    line = _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(value))
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def text(value: object, limit: int | None = None) -> str:
    """Inline text that renders as written."""
    return _MARKUP.sub(
        lambda match: "&lt;" if match[0] == "<" else "\\" + match[0], one_line(value, limit)
    )


def code(value: object, limit: int | None = None) -> str:
    """An inline code span."""
    line = one_line(value, limit) or " "
    ticks = _longer_ticks(line, 1)
    pad = " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}"


def fenced(lines: Iterable[str], language: str = "") -> str:
    body = "\n".join(map(one_line, lines))
    ticks = _longer_ticks(body, 3)
    return f"{ticks}{language}\n{body}\n{ticks}"


def _longer_ticks(content: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", content))])


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A GitHub table. Pipes inside code spans are escaped too, as GitHub requires."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in cells) + " |"
        for cells in lines
    )


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def cut(items: Sequence[T], limit: int | None) -> tuple[Sequence[T], str]:
    """The first `limit` items (all for None), and the "N more" line for the rest, or ""."""
    if limit is None or len(items) <= limit:
        return items, ""
    return items[:limit], f"{len(items) - limit:,} more (`--all` shows them)."


def warnings(notices: Sequence[Notice], limit: int | None = 10) -> str:
    """Warnings as a list. When it is cut, one of each kind comes before any repeat."""
    unique = list(dict.fromkeys(notices))
    first_of_kind = {notice.code: notice for notice in reversed(unique)}
    if limit is not None and len(unique) > limit:
        unique.sort(key=lambda notice: first_of_kind[notice.code] is not notice)
        limit = max(limit, len(first_of_kind))
    shown, more = cut(unique, limit)
    length = None if limit is None else 900
    items = [f"**Warning:** {text(notice.message, length)}" for notice in shown]
    return bullets([*items, more] if more else items)


def document(parts: Iterable[str]) -> str:
    """Blocks joined by blank lines, empty ones dropped."""
    return "\n\n".join(part for part in parts if part)


def number(value: float | None, digits: int = 4, *, like: float | None = None) -> str:
    """`digits` significant digits; with `like` (a spread or a difference), enough to resolve it."""
    if value is None:
        return UNKNOWN
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else f"{value:g}"
    if not value:
        return "0"
    size = math.floor(math.log10(abs(value)))
    resolve = like is not None and 0 < abs(like) < math.inf
    if like is not None and resolve:
        digits = min(max(size - math.floor(math.log10(abs(like))) + 3, 1), 10)
    if not -6 <= size < 12:
        return f"{value:.{digits}g}"
    fixed = f"{value:,.{max(digits - 1 - size, 0)}f}"
    fixed = fixed if size >= 4 else fixed.replace(",", "")
    return fixed if resolve or "." not in fixed else fixed.rstrip("0").removesuffix(".")


def signed(value: float | None, digits: int = 3, *, like: float | None = None) -> str:
    return ("+" if value is not None and value > 0 else "") + number(value, digits, like=like)


def mean_sd(mean: float | None, sd: float | None) -> str:
    """`3.27714 ± 0.00123`, or the value alone where there is no spread to give."""
    if mean is None or sd is None:
        return number(mean, 6)
    return f"{number(mean, 6, like=sd)} ± {number(sd, like=sd)}"


def interval(bounds: tuple[float, float] | None, *, sign: bool = False) -> str:
    if bounds is None:
        return UNKNOWN
    show, width = signed if sign else number, bounds[1] - bounds[0]
    return f"[{show(bounds[0], like=width)}, {show(bounds[1], like=width)}]"


def percent(fraction: float | None, decimals: int = 1, *, sign: bool = False) -> str:
    if fraction is None:
        return UNKNOWN
    return f"{fraction:{'+' if sign and fraction else ''}.{decimals}%}"


def p_value(p: float | None) -> str:
    """Three digits, and more where rounding would carry it to 0.05."""
    if p is None:
        return UNKNOWN
    shown = f"{p:.3g}" if p >= 1e-3 else f"{p:.2e}"
    return f"{p:.8g}" if shown == "0.05" else shown
