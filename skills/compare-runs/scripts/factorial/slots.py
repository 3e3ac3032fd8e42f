"""The places in a report where prose goes, and the seal that shows whether any was added.

Both are HTML comments, so a published report does not show them.
"""

import hashlib
import re

_OPENING = re.compile(r"^<!-- slot: ([\w-]+)[^\n]*?-->", re.M)
_CLOSING = "<!-- /slot -->"
_SEAL = re.compile(r"^<!-- compare-runs/1 slots=([\w,-]*) sha256=([0-9a-f]{64}) -->$", re.M)


def empty(name: str, prompt: str) -> str:
    return f"<!-- slot: {name} (write below: {prompt}) -->\n\n{_CLOSING}"


def contents(report: str) -> dict[str, str | None]:
    """What each slot holds, or None where its closing mark is gone."""
    _, *parts = _OPENING.split(report)
    return {
        name: text.partition(_CLOSING)[0] if _CLOSING in text else None
        for name, text in zip(parts[::2], parts[1::2], strict=True)
    }


def sealed(report: str) -> str:
    names = ",".join(contents(report))
    return f"{report}\n\n<!-- compare-runs/1 slots={names} sha256={_digest(report)} -->\n"


def expected(report: str) -> list[str]:
    """The slots that the report had when it was written."""
    seal = _SEAL.search(report)
    return list(filter(None, seal[1].split(","))) if seal else []


def is_untouched(report: str) -> bool:
    """Whether replacing this text would lose nothing that the script cannot write again."""
    seal = _SEAL.search(report)
    return seal[2] == _digest(_SEAL.sub("", report, count=1)) if seal else not report.strip()


def _digest(report: str) -> str:
    """Blind to white space, which editors and git change without anyone writing a word."""
    return hashlib.sha256("".join(report.split()).encode(errors="backslashreplace")).hexdigest()
