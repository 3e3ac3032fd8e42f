"""Whether a log's job is going, has ended, or has gone quiet; and which later log took it over."""

import re
from collections.abc import Mapping
from pathlib import Path

from analyst.health import signals
from analyst.health.story import Story
from analyst.metrics import model
from common import files

STALL_SECONDS = 30 * 60
STALL_PACES = 10
# A counter that stops at this share of its total may only have logged sparsely.
NEARLY_DONE = 0.9

_COUNTER = re.compile(
    r"(?:epoch|step|iter(?:ation)?|update|episode)\W{0,6}(\d{1,12})\s?(?:/|of)\s?(\d{1,12})"
    r"|%\|[^|]{0,300}\|\s*(\d{1,12})/(\d{1,12})"
)
_PACE = re.compile(r"(\d+\.?\d*) ?s/it")
_RETRY = re.compile(r"resum\w*|retry|restart\w*|rerun|relaunch|attempt|launch|try|cont(?:inued?)?")
_PEER = re.compile(r"rank|worker|node|gpu|fold|trial")


def counter(story: Story) -> tuple[int, int] | None:
    """The outermost `done/total` of the latest line of training."""
    quote = story.training or story.progress
    found = _COUNTER.search(signals.searched(signals.clean(quote.raw))) if quote else None
    if found is None:
        return None
    done, total = (int(group) for group in found.groups() if group)
    return (done, total) if 0 < total >= done else None


def is_complete(story: Story) -> bool:
    count = counter(story)
    return count is not None and count[0] == count[1]


def stops_short(story: Story) -> bool:
    """The log ends on its progress, well before the total, with no closing line."""
    count = counter(story)
    if count is None or story.has_ended or story.progress is None:
        return False
    is_last = story.lines - story.progress.line <= 2 and story.result_line <= story.progress.line
    return is_last and count[0] + 1 < NEARLY_DONE * count[1]


def patience(story: Story | None) -> float:
    """Seconds of silence after which a job counts as stalled."""
    pace = _PACE.search(story.progress.text) if story and story.progress else None
    return max(STALL_SECONDS, STALL_PACES * float(pace[1]) if pace else 0)


def successor(log: Path, stories: Mapping[Path, Story]) -> Path | None:
    """The latest log of a later launch of the same job, if that launch got to work."""
    later = [
        other
        for other, story in stories.items()
        if other.parent == log.parent and story.progress and _follows(log, other, story)
    ]
    return max(later, key=files.natural_key, default=None)


def _follows(log: Path, other: Path, story: Story) -> bool:
    """Numbered logs are as often ranks or seeds, so a small number alone proves nothing."""
    ours, theirs = (re.sub(r"\.(?:log|out|err|txt|gz)\b", "", p.name.lower()) for p in (log, other))
    family, other_family = (
        re.sub(r"[\W\d_]+|v(?=\d)", "", _RETRY.sub("", n)) for n in (ours, theirs)
    )
    if ours == theirs or family != other_family or model.seed_in(ours) != model.seed_in(theirs):
        return False
    if _PEER.search(family):
        return False
    numbers, other_numbers = (re.findall(r"\d{1,30}", name) for name in (ours, theirs))
    order, other_order = (list(map(int, found)) for found in (numbers, other_numbers))
    retried, other_retried = (bool(_RETRY.search(name)) for name in (ours, theirs))
    if other_retried or retried:
        return (other_retried, other_order) > (retried, order)
    differing = [(a, b) for a, b in zip(numbers, other_numbers, strict=False) if a != b]
    # A job number or a date, but not the index of an array job.
    is_job = differing and len(differing[0][0]) >= 4 and len(numbers) in (1, len(differing))
    is_dated = re.search(r"20\d\d-?\d\d-?\d\d", ours)
    return other_order > order and bool(is_job or is_dated or (story.resumed and len(family) > 2))
