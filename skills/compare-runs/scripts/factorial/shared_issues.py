"""Problems that at least half the runs have, which point at the task or the model."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from common import files
from factorial.model import SEVERITIES, Finding, Run

_PROBLEM = re.compile(
    r"missing|partial|fail|warn|error|skip|concern|bug|defect|risk|gap|issue|unmet|(?:^|_)not_"
)
_NO_PROBLEM = re.compile(
    r"(?:^|_)(?:enhancement|implemented|met|satisfied|followed|pass(?:ed|ing)?|success|ok|clean"
    r"|complete|verified|strength|positive|note|info|observation|suggestion|improvement)s?(?:_|$)"
)
MOST_EXAMPLES = 3


@dataclass(frozen=True)
class Example:
    """A run's worst finding of one problem. A table's unmet requirement has no title."""

    path: str
    severity: str
    title: str

    @property
    def rank(self) -> int:
        return SEVERITIES.index(self.severity)


@dataclass(frozen=True)
class SharedIssue:
    """`by` is kind or requirement. `severities` counts each affected run once, by its worst."""

    by: str
    name: str
    text: str
    runs_affected: int
    of: int
    severity: str
    severities: dict[str, int]
    flagged: int
    depends_on_flagged: bool
    paths: list[str]
    examples: list[Example]


def is_problem(finding: Finding) -> bool:
    """Evaluators invent kinds. One that says neither good nor bad is judged by its severity."""
    if _PROBLEM.search(finding.kind):
        return True
    return not _NO_PROBLEM.search(finding.kind) and finding.severity != "info"


def find(runs: Sequence[Run], pinned: Mapping[str, str]) -> list[SharedIssue]:
    """`runs` are evaluated, and `pinned` has the text of each requirement."""
    affected: dict[tuple[str, str], dict[str, Example]] = defaultdict(dict)
    for run in runs:
        for problem, found in _problems(run).items():
            affected[problem][run.path] = min(found, key=lambda each: each.rank)
    flagged = {run.path for run in runs if run.flags}
    issues = []
    for (by, name), worst in affected.items():
        if _is_shared(len(worst), len(runs)):
            ranked = sorted(worst.values(), key=lambda each: each.rank)
            counts = Counter(each.severity for each in ranked)
            sound = len(worst.keys() - flagged)
            issues.append(
                SharedIssue(
                    by=by,
                    name=name,
                    text="" if by == "kind" else pinned.get(name) or _usual_text(name, runs),
                    runs_affected=len(worst),
                    of=len(runs),
                    severity=next(iter(counts)),
                    severities=dict(counts),
                    flagged=len(worst) - sound,
                    depends_on_flagged=not _is_shared(sound, len(runs) - len(flagged)),
                    paths=list(worst),
                    examples=[each for each in ranked if each.title][:MOST_EXAMPLES],
                )
            )
    return sorted(
        issues, key=lambda each: (each.by, -each.runs_affected, files.natural_key(each.name))
    )


def _is_shared(affected: int, runs: int) -> bool:
    return affected >= 2 and 2 * affected >= runs


def _problems(run: Run) -> dict[tuple[str, str], list[Example]]:
    """A run's problems, by kind and by requirement."""
    problems = defaultdict(list)
    rows = run.evaluation.rows if run.evaluation else {}
    for name, row in rows.items():
        if row.status in ("partial", "missing"):
            problems["requirement", name].append(Example(run.path, "unknown", ""))
    for finding in filter(is_problem, run.findings or ()):
        example = Example(run.path, finding.severity, finding.title)
        problems["kind", finding.kind].append(example)
        for name in finding.requirements:
            # A lint warning filed under R3 does not make R3 unmet.
            if finding.kind.startswith("requirement") or ("requirement", name) in problems:
                problems["requirement", name].append(example)
    return problems


def _usual_text(name: str, runs: Sequence[Run]) -> str:
    tables = [run.evaluation.rows for run in runs if run.evaluation]
    texts = Counter(rows[name].text for rows in tables if name in rows)
    return max(texts, key=texts.__getitem__, default="")
