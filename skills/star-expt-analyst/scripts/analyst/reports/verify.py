"""Reopening every source that a report cites."""

import fnmatch
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from analyst import words
from analyst.health import assess, signals
from analyst.metrics import citations, lookup, quoted
from analyst.metrics.citations import Citation
from analyst.metrics.selectors import UnmeasurableError
from analyst.metrics.shelf import Shelf
from analyst.project import documents, star, targets
from analyst.project.documents import Document
from analyst.project.targets import Target
from analyst.reports import prose, record
from analyst.reports.prose import Claim, Reference
from analyst.reports.record import Record
from analyst.reports.templates import SLOT, Pen
from analyst.words import Text
from common import files, markdown, nested
from common.problems import InputError, Notice, counted, listed

GONE = Text("gone", "已不存在")


@dataclass(frozen=True)
class Problem:
    """`kind` is changed, gone, edited, misquoted, sibling or empty_slot."""

    kind: str
    citation: str
    reported: str | None
    found: str | None
    message: str


@dataclass(frozen=True)
class Verification:
    report: Path
    ok: bool
    checked: int
    problems: tuple[Problem, ...]
    warnings: tuple[Notice, ...]
    language: str = field(repr=False)


def _mismatch(kind: str, citation: str, reported: str, found: str | None) -> Problem:
    now = found or GONE
    message = Text(
        f"{citation}: the report has {reported}, but "
        + (f"the source has {now}." if found else "it is gone from the source."),
        f"{citation}：报告中为 {reported}，但出处" + (f"为 {now}。" if found else "中已不存在。"),
    )
    return Problem(
        kind if found or kind == "sibling" else "gone", citation, reported, found, message
    )


def verify(path: Path, project: star.Project | None = None) -> Verification:
    document = documents.read(path)
    kept = record.load(document)
    report = star.absolute(path)
    root = project.root if project else star.find_root(report) or star.find_root(Path.cwd())
    base = root if root and (kept is None or kept.in_project) else report.parent
    checker = _Checker(
        document, base, [base, report.parent, *([] if kept else [Path.cwd(), *report.parents])]
    )
    lines = list(record.marked_lines(document))
    is_prose = {number for number, _, _, mark in lines if not kept or mark not in kept.lines}
    known = [
        n for number, _, text, _ in lines if number not in is_prose for n in quoted.numbers_in(text)
    ]
    problems: list[Problem] = []
    if kept:
        problems += [*checker.edits(kept), *checker.recorded(kept)]
        is_prose -= {row.line for row in record.scorecard_rows(document)}
        known_values = [float(n.digits) for n in known] + [c.value for c in kept.numbers]
    else:
        known_values = []
    for claim in prose.claims(document.lines, is_prose):
        problems += checker.claim(claim, known_values if kept else None)
    if not kept and not checker.checked and not record.scorecard_rows(document):
        raise InputError(
            f"{path}: cites no number, so there is nothing to verify. "
            "Give an EXPT_ANALYSIS report, "
            "or Markdown that cites like 0.83 (`results.json#val_acc`)."
        )
    written = {
        section for n, section, text, _ in lines if n in is_prose and not text.startswith("#")
    }
    open_slots = {
        section: number
        for number, section, text, _ in lines
        if text.lstrip("->* ").startswith(SLOT)
    }
    for section in sorted({*open_slots, *(set(kept.slots if kept else ()) - written)}):
        where = f"{path.name}:{open_slots[section]}" if section in open_slots else path.name
        message = Text(
            f"{where}: the slot in section {section} is empty. Write it.",
            f"{where}：第 {section} 节的待写内容为空，请补上。",
        )
        problems.append(Problem("empty_slot", where, None, None, message))
    language = document.field("language") or words.language_of(document.source)
    unique = tuple(dict.fromkeys(problems))
    return Verification(
        path, not unique, checker.checked, unique, tuple(checker.warnings()), language
    )


@dataclass
class _Checker:
    document: Document
    base: Path
    bases: Sequence[Path]
    shelf: Shelf = field(default_factory=Shelf)
    checked: int = 0
    uncited: list[str] = field(default_factory=list)

    def _path(self, name: str) -> Path:
        return Path(os.path.normpath(self.base / name))

    def warnings(self) -> Iterator[Notice]:
        if self.uncited:
            yield Notice(
                "uncited",
                f"{counted(len(self.uncited), 'number')} in the prose could not be checked, for "
                f"want of a citation: {listed(self.uncited)}. Follow each with its source.",
            )

    def edits(self, kept: Record) -> Iterator[Problem]:
        """The verdict and the scorecard are the script's, and have to read as it wrote them."""
        name = self.document.path.name
        shown = [
            text.split("**")[1]
            for _, text in self.document.lines
            if text.startswith(("**Verdict:", "**判定："))
        ]
        stated = [self.document.field("verdict"), *map(words.term_in, shown[:1] or [""])]
        pairs = [(f"{name}: verdict", word, kept.verdict) for word in stated]
        for row, cells in zip_longest(record.scorecard_rows(self.document), kept.scorecard):
            source = (cells or [""])[-1].replace("`", "")
            where = f"{name}:{row.line if row else ' scorecard'} ({source})"
            now = tuple(row.cells.values()) if row else ()
            changed = [
                pair for pair in zip_longest(now, cells or (), fillvalue="") if pair[0] != pair[1]
            ]
            pairs += [(where, ours, theirs) for ours, theirs in changed[:1]]
        for where, now_text, was in pairs:
            if now_text != was:
                ours, theirs = now_text or "–", was or "–"
                yield Problem(
                    "edited",
                    where,
                    ours,
                    theirs,
                    Text(
                        f"{where}: the report has {ours}, but the script wrote {theirs}.",
                        f"{where}：报告中为 {ours}，但脚本写的是 {theirs}。",
                    ),
                )

    def recorded(self, kept: Record) -> Iterator[Problem]:
        for kind, numbers in (("changed", kept.numbers), ("sibling", kept.sibling_numbers)):
            for citation in numbers:
                yield from self._number(kind, citation)
        for name in kept.files:
            self.checked += 1
            if not os.path.exists(self._path(name)):  # noqa: PTH110
                yield _mismatch("gone", name, "a file", None)
        mask = Target(
            star.absolute(self.document.path).parent, None, targets.project_at(self.base)
        ).mask
        for name in dict.fromkeys(file for file, _, _ in kept.quotes):
            wanted = [(line, text) for file, line, text in kept.quotes if file == name]
            found = _lines(self._path(name), [line for line, _ in wanted])
            for line, text in wanted:
                self.checked += 1
                if not all(part in found.get(line, "") for part in text.split(nested.MASK)):
                    now = found.get(line) and repr(markdown.one_line(mask(found[line][:2000]), 120))
                    yield _mismatch(
                        "changed", f"{name}:{line}", repr(markdown.one_line(text, 120)), now
                    )

    def _number(self, kind: str, citation: Citation) -> Iterator[Problem]:
        self.checked += 1
        path = self._path(citation.file)
        metrics = self.shelf.read(path) if files.is_file(path) else []
        if path in self.shelf.oversized:
            metrics = [*self.shelf.focus(path, citation.key), *metrics]
        found = []
        for metric in (metric for metric in metrics if metric.key == citation.key):
            try:
                found.append(
                    citations.cite(
                        metric, citation.selector, lambda p: targets.relative(p, self.base)
                    )
                )
            except UnmeasurableError:
                continue
        if not any(
            repr(now.value) == repr(citation.value) and now.line == citation.line for now in found
        ):
            now = found and citations.shown(found[0].value, citation.value)
            moved = f" at line {found[0].line}" if found and found[0].line != citation.line else ""
            name = citation.source + (f" ({citation.key})" if citation.line else "")
            was = citations.shown(citation.value, *(one.value for one in found))
            yield _mismatch(kind, name, was, f"{now}{moved}" if now else None)

    def claim(self, claim: Claim, known: Sequence[float] | None) -> Iterator[Problem]:
        """`known` are the script's own numbers, which prose may repeat; None without a record."""
        where = f"{self.document.path.name}:{claim.line}"
        strays = [n for n in claim.others if known is not None and not n.is_among(known)]
        if not claim.references:
            self.uncited += [f"{number.text} at line {claim.line}" for number in strays]
            if claim.number:
                message = Text(
                    f"{where}: {claim.number.text} has no source that can be opened.",
                    f"{where}：{claim.number.text} 没有可打开的出处。",
                )
                yield Problem("gone", where, claim.number.text, None, message)
            return
        self.checked += 1
        sources = [self._values(reference) for reference in claim.references]
        cited = ", ".join(reference.text for reference in claim.references)
        values = [value for source in sources for value in source or ()]
        lasts = [source[0] for source in sources if source]
        values += (
            [math.fsum(v / len(lasts) for v in lasts)]
            if len(lasts) > 1 and all(map(math.isfinite, lasts))
            else []
        )
        wrong = [n for n in [*filter(None, [claim.number]), *strays] if not n.is_among(values)]
        if not claim.number and not any(number.is_among(values) for number in claim.others):
            wrong = wrong or list(claim.others[-1:])
        if None in sources and not wrong:
            yield _mismatch("gone", f"{cited} (cited at {where})", "a citation", None)
        for number in wrong:
            finite = [value for value in values if math.isfinite(value)]
            near = min(finite, key=lambda value: abs(value - float(number.digits)), default=None)
            found = (
                None
                if None in sources
                else "no number"
                if not values
                else citations.shown(values[0] if near is None else near)
            )
            yield _mismatch("misquoted", f"{cited} (cited at {where})", number.text, found)

    def _values(self, reference: Reference) -> list[float] | None:
        """What a reference can vouch for, its main value first; None when it is not there."""
        paths = (Path(os.path.normpath(base / reference.file)) for base in self.bases)
        path = next(filter(files.is_file, paths), None)
        if path is None or path.name == ".env":
            return None
        if reference.lines:
            texts = list(_lines(path, reference.lines).values())
            values = [value for text in texts for value in quoted.values_in(text)]
            shares = [n for text in texts for n in quoted.numbers_in(text) if n.is_percent]
            return values + [float(n.digits) / 100 for n in shares] if texts else None
        metrics = self.shelf.read(path)
        key, at, step = reference.key.rpartition("@")
        if not (at and nested.as_number(step) is not None) or any(
            m.key == reference.key for m in metrics
        ):
            key, step = reference.key, ""
        if key:
            exact = [m for m in metrics if m.key == key or fnmatch.fnmatchcase(m.key, key)]
            metrics = exact or lookup.same_split(key, lookup.matches(key, metrics))
        values = []
        for series in (metric.series for metric in metrics):
            finite = [value for value in series.values.tolist() if math.isfinite(value)]
            ends = [series.values[-1], *([min(finite), max(finite)] if finite else [])]
            values += list(map(float, series.values[series.steps == float(step)] if step else ends))
        return values or None


def _lines(path: Path, numbers: Sequence[int]) -> dict[int, str]:
    try:
        return {line: signals.clean(raw) for line, raw in assess.lines_at(path, numbers).items()}
    except InputError:
        return {}


def render(result: Verification, lang: str | None, *, everything: bool) -> str:
    pen = Pen(lang or result.language, None if everything else 30)
    name, count = markdown.code(result.report), len(result.problems)
    passed = pen(
        f"**Verified.** {name}: {counted(result.checked, 'citation')} read again at the source, "
        "and no slot is empty.",
        f"**核验通过。** {name}：{result.checked} 处引用均已回到出处核对，没有空缺。",
    )
    failed = pen(
        f"**Not verified.** {name} has {counted(count, 'problem')}.",
        f"**核验未通过。** {name} 有 {count} 处问题。",
    )
    problems = pen.bullets(
        markdown.one_line(words.say(p.message, pen.lang), 600).replace("<", "&lt;")
        for p in result.problems
    )
    return markdown.document(
        [failed if count else passed, problems, markdown.warnings(result.warnings)]
    )
