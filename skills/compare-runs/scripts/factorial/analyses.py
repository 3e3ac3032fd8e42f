"""Reading the p-values and effect sizes that retort's own analysis left in reports/."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from common import files, nested
from factorial.model import Quote

_MAX_LINE = 1000
_P = r"p|p[- _]?val(?:ue)?|pr ?\(> ?f\)|p ?\(> ?f\)|p-unc"
_STATISTIC = (
    r"f|f[- _](?:value|stat\w*)|sum[ _]sq|effect(?:[ _]size)?|cohen'?s[ _][df]|delta|Δ|δ"
    r"|(?:partial[ _])?(?:η|ω|eta|omega)[ _-]?p?(?:²|\^?2|sq\w*)"
)
_NUMBER = r"[-+−]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?%?"
_INLINE = re.compile(
    rf"(?<!\w)({_P}|{_STATISTIC}) ?(?:=|(?=<)) ?(<? ?{_NUMBER})(?![\w]|[,.]\d)", re.I
)
_RESPONSE = re.compile(r"\W*(?:response|metric)\W*:[\s*`]*([\w.-]+)(?:.*transform: *(\S+))?", re.I)
_TERM_COLUMNS = ("factor", "term", "source", "effect", "")


@dataclass(frozen=True)
class _Context:
    """What the lines above have said that the figures below are about."""

    response: str | None
    transform: str | None = None


def paths(root: Path) -> list[Path]:
    reports = root / "reports"
    written = [path for path in files.children(reports / "analysis") if path.suffix == ".md"]
    return [path for path in (*written, reports / "anova.txt") if files.is_file(path)]


def quotes(
    text: str, file: str, factors: Collection[str], responses: Collection[str]
) -> Iterator[Quote]:
    """Figures from statsmodels' tables, Markdown tables and lines such as `model: p = .03`."""
    default = context = _Context(_response_in(Path(file).stem, responses))
    header: list[str] = []
    depth = 0  # Of the heading that named the response, whose subsections inherit it.
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw[:_MAX_LINE].replace("**", "").replace("`", "").strip()
        if stated := _RESPONSE.match(line):
            context = _Context(stated[1], stated[2])
        elif line.startswith("#"):
            level = len(line) - len(line.lstrip("#"))
            if response := _response_in(line, responses):
                context, depth = _Context(response), level
            elif level <= depth:
                context, depth = default, 0
        cells = _cells(line)
        if (
            any(re.fullmatch(f"{_P}|{_STATISTIC}", cell, re.I) for cell in cells)
            and "=" not in line
        ):
            # statsmodels leaves the column of terms without a title.
            header = (
                cells if line.startswith("|") or cells[0].lower() in _TERM_COLUMNS else ["", *cells]
            )
        elif not line:
            header = []
        elif len(cells) == len(header):
            row = dict(zip(header, cells, strict=True))
            yield from _quote(_term_of(row, factors), row, context, file, number)
        elif len(named := [name for name in factors if _mentions(line, name)]) == 1:
            pairs = _INLINE.findall(line)
            # `Significant (p < 0.1): model` gives a threshold, and `a: p=.1, b: p=.2` two answers.
            if len(dict(pairs)) == len(pairs) and not re.search(
                r"(?i)significant \(|interact|×", line
            ):
                own = _response_in(line, responses)
                about = _Context(own) if own and own != context.response else context
                yield from _quote(tuple(named), dict(pairs), about, file, number)


def _cells(line: str) -> list[str]:
    if line.startswith("|"):
        return [cell.strip() for cell in line.removeprefix("|").removesuffix("|").split("|")]
    return line.split()


def _mentions(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", text))


def _response_in(text: str, responses: Collection[str]) -> str | None:
    """The one response that a title or file name mentions, as `tokens` does `_tokens`."""
    named = [name for name in responses if _mentions(text.lower(), name.strip("_"))]
    widest = [a for a in named if not any(a != b and a.strip("_") in b for b in named)]
    return widest[0] if len(widest) == 1 else None


def _term_of(row: Mapping[str, str], factors: Collection[str]) -> tuple[str, ...]:
    """The factors in a row's term, such as `C(model)` or `C(model):C(prompt)`."""
    by_spelling = {nested.snake_case(name): name for name in factors}
    for title, cell in row.items():
        if title.lower() in _TERM_COLUMNS:
            parts = re.split(r":|×|\*| x ", re.sub(r"\b[CQ]\(", "(", cell))
            names = [by_spelling.get(nested.snake_case(part), "") for part in parts]
            if all(names):
                return tuple(names)
    return ()


def _quote(
    term: tuple[str, ...], row: Mapping[str, str], context: _Context, file: str, line: int
) -> Iterator[Quote]:
    p, is_bound, statistics = None, False, {}
    for title, cell in row.items():
        figure = re.fullmatch(rf"(<?) ?({_NUMBER})[ *]*", cell, re.I)
        if figure and re.fullmatch(_P, title, re.I):
            value = nested.as_number(figure[2])
            if value is not None and 0 <= value <= 1:
                p, is_bound = value, bool(figure[1])
        elif figure and re.fullmatch(_STATISTIC, title, re.I):
            statistics[title] = figure[1] + figure[2]
    if term and (p is not None or statistics):
        named = {title.lower(): cell for title, cell in row.items()}
        response = named.get("response") or named.get("metric") or context.response
        level = named.get("level")
        yield Quote(term, response, context.transform, level, p, is_bound, statistics, file, line)
