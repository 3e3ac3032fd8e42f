"""Reading what evaluate-run leaves in a run: evaluation.md, findings.jsonl and the Shape line."""

import re
from collections.abc import Iterator, Mapping

from common import jsonl, nested
from factorial import counts
from factorial.model import SEVERITIES, Evaluation, Finding, RequirementRow, Requirements

_LABELS = {
    "factors": "factors",
    "status": "status",
    "requirements": "requirements",
    "tests": "tests",
    "test": "tests",
    "build": "build",
    "shape": "shape",
}
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_BULLET = r"(?:[-*+•]|\d+[.)])\s+"
_LABELLED = re.compile(rf"(?:> ?)?(?:{_BULLET})?([A-Za-z]+)\s*(?::|：|\s[—–-]\s)\s*(.*)")
_LABELLED_ROW = re.compile(r"\|\s*([A-Za-z]+):?\s*\|([^|]*)\|?\s*$")
_STARTS_BLOCK = re.compile(rf"\s*(?:{_BULLET}|[#|>]|---|\*\*|__|\w+:|$)")
# In each table the first pattern that matches the start of the text wins.
_STATUS = {
    "cannot-verify": r"(?:cannot|can't|could not|unable to|failed to)[-_ ]verify|unverifi",
    "ok": r"(?:ok|pass(?:ed|es|ing)?|succe(?:ss|ed)\w*|completed?)\b(?! ?/ ?fail| failure)",
    "failed": r"(?:fail(?:ed|s|ing|ure)?|broken)\b",
}
_ROW_STATUS = {
    "cannot-verify": _STATUS["cannot-verify"],
    "partial": r"partial",
    "missing": r"missing|not (?:implemented|met)|unmet|fail",
    "implemented": r"implemented|met\b|satisfied|pass|done|yes",
}
_ROW_SIGNS = {"✓": "implemented", "✅": "implemented", "✗": "missing", "❌": "missing"}


def parse(text: str) -> Evaluation:
    lines = _prose_lines(text)
    fields = _fields(_section(lines, "summary") or lines)
    if len(fields) < 2:
        fields = {**_fields(lines), **fields}
    tables = [_cells(line) for line in lines]
    rows, table_is_whole = _requirement_rows(tables)
    tabled = _tally(rows) if table_is_whole else None
    build = _word(fields.get("build", ""), _STATUS)
    dependencies = (cells[1] for cells in tables if _is_dependencies(cells))
    status = _word(fields.get("status", ""), _STATUS)
    suite_passed = status == build == "ok" and any(
        counts.says_suite_passed(fields[label]) for label in ("status", "build")
    )
    tests = counts.tests(fields.get("tests", ""), suite_passed=suite_passed)
    return Evaluation(
        known_schema=len(fields.keys() & {"status", "requirements", "tests", "build"}) >= 2,
        status=status,
        status_line=nested.masked_text(fields.get("status", "")),
        requirements=counts.requirements(fields.get("requirements", "")) or tabled,
        tabled=tabled,
        tests=tests,
        tests_without_outcome=None if tests else counts.opening_total(fields.get("tests", "")),
        build={"ok": "pass", "failed": "fail"}.get(build or ""),
        rows=rows,
        factor_names=tuple(re.findall(r"(?:^|[\s,`])([\w./-]+)=", fields.get("factors", ""))),
        dependencies=nested.masked_text(", ".join(dependencies)),
    )


def shape(text: str) -> str | None:
    """The Shape line of summary/index.md, given as a label or under a heading."""
    lines = _prose_lines(text)
    found = _fields([re.sub(r"^#+\s*", "", line) for line in lines]).get("shape")
    if not found:
        below = "\n".join(_section(lines, "shape")).strip().partition("\n\n")[0]
        found = re.sub(rf"^(?:{_BULLET}|> ?)", "", " ".join(below.split())).replace("**", "")
    return nested.masked_text(found[: counts.MAX_LINE]) or None


def finding(record: jsonl.Record) -> Finding | None:
    """One line of findings.jsonl, or None if it does not say what kind of finding it is."""
    kind = record.get("kind")
    if not isinstance(kind, str) or not kind.strip():
        return None
    severity = str(record.get("severity")).strip().lower()
    identifier = str(record.get("id"))[:200]
    numbers = re.findall(r"(?<![a-z0-9])r(?:eq)?-?0*(\d{1,4})(?![a-z0-9])", identifier.lower())
    return Finding(
        nested.snake_case(kind) or kind,
        severity if severity in SEVERITIES else "unknown",
        nested.masked_text(str(record.get("title") or "")[: counts.MAX_LINE]),
        tuple(f"R{number}" for number in numbers),
    )


def _prose_lines(text: str) -> list[str]:
    """The lines outside code fences, which hold tool output such as `Tests: 3 passed`."""
    whole = re.fullmatch(r"\s*```(?:markdown|md)\n(.*)\n```\s*", text, re.S)
    lines, fenced = [], False
    for line in (whole[1] if whole else text).replace("\xa0", " ").rstrip().split("\n"):
        if line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
        elif not fenced:
            lines.append(line[: counts.MAX_LINE].rstrip())
    return lines


def _section(lines: list[str], title: str) -> list[str]:
    """The lines between the first heading with this title and the next heading."""
    found: list[str] | None = None
    for line in lines:
        heading = _HEADING.match(line)
        if heading and found is not None:
            break
        if found is not None:
            found.append(line)
        elif heading and heading[2].strip("*_:# ").lower() == title:
            found = []
    return found or []


def _fields(lines: list[str]) -> dict[str, str]:
    """The first value of each label, with the lines that it wraps onto."""
    fields: dict[str, str] = {}
    for index, line in enumerate(lines):
        plain = re.sub(r"\*\*|__", "", line).strip()
        match = _LABELLED.match(plain) or _LABELLED_ROW.match(plain)
        if match and (label := _LABELS.get(match[1].lower())) and label not in fields:
            wrapped = _continuation(lines[index + 1 : index + 6])
            fields[label] = " ".join([match[2], *wrapped]).strip()[: counts.MAX_LINE]
    return fields


def _continuation(lines: list[str]) -> Iterator[str]:
    for line in lines:
        if _STARTS_BLOCK.match(line):
            return
        yield line.strip()


def _word(text: str, patterns: Mapping[str, str]) -> str | None:
    start = re.sub(r"^[\W_]+", "", text).lower()
    return next((word for word, pattern in patterns.items() if re.match(pattern, start)), None)


def _cells(line: str) -> list[str]:
    if not line.lstrip().startswith("|"):
        return []
    return [cell.strip(" \t*") for cell in re.split(r"(?<!\\)\|", line.strip().strip("|"))]


def _is_dependencies(cells: list[str]) -> bool:
    """A metrics row such as `Direct dependencies`, unless it is of those for tests alone."""
    label = cells[0].lower() if len(cells) == 2 else ""
    return bool(
        re.match(r"(?!dev|test|indirect|transitive)(?:[\w-]+ ){0,2}dep(?:endencie)?s\b", label)
    )


def _requirement_rows(lines: list[list[str]]) -> tuple[dict[str, RequirementRow], bool]:
    """The R1... rows of tables with a Status column, and whether the last table is whole."""
    rows: dict[str, RequirementRow] = {}
    column, last = None, 0
    for index, cells in enumerate(lines):
        if not cells:
            column = None
        elif column is None:
            titles = [cell.lower() for cell in cells]
            column = titles.index("status") if "status" in titles else None
        elif len(cells) > column and (name := re.fullmatch(r"R-?0*(\d{1,4}[a-z]?)", cells[0])):
            status = _word(cells[column], _ROW_STATUS) or _ROW_SIGNS.get(cells[column])
            rows.setdefault(f"R{name[1]}", RequirementRow(cells[1] if column > 1 else "", status))
            last = index
    # A file that was cut off inside its table would give too small a total.
    return rows, not all(lines[last + 1 :])


def _tally(rows: Mapping[str, RequirementRow]) -> Requirements | None:
    """Counts from the table, if it numbers every requirement from R1 and judges each."""
    statuses = [row.status for row in rows.values()]
    is_complete = rows.keys() == {f"R{number + 1}" for number in range(len(rows))}
    if not is_complete or None in statuses or set(statuses) <= {"cannot-verify"}:
        return None
    return Requirements(statuses.count("implemented"), len(statuses))
