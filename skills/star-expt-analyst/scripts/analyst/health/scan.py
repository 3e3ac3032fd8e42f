"""One pass over a log of any size, in constant memory.

A log repeats a few shapes of line with different numbers. Each block is reduced to its shapes by
deleting the numbers, each new shape is classified once, and only a block that holds something
other than progress is walked line by line.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from analyst.health import signals
from analyst.health.story import PROGRESS_TAGS, Quote, Story
from common import files
from common.problems import InputError, Notice

# A larger log gives its curves from its start, its end and evenly spaced samples.
WHOLE_LOG_BYTES = 8 << 20
END_BLOCKS = 2
SAMPLE_BYTES = 8 << 10
MAX_SAMPLES = 64
MAX_SHAPE_BYTES = 8 << 20

Block = tuple[int, bytes]
Tags = frozenset[str]

_FOLD = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ\r", b"abcdefghijklmnopqrstuvwxyz\n")
_VARYING = b"0123456789.-+ \t\0"
_SCRIPT_START = re.compile(rb"\s*(?:#!.*\s+)?(?:import \w+|from [\w.]+ import |\"\"\")")
_SCRIPT_END = re.compile(rb"\n[=-]{40,}\r?\n")
_ANCHORS = [(anchor, rule) for rule in signals.RULES for anchor in rule.anchors]
_NOTHING: Tags = frozenset()


def shapes_of(block: bytes) -> list[bytes]:
    """One for each of `segments_of(block)`."""
    return block.translate(_FOLD, _VARYING).split(b"\n")


def segments_of(block: bytes) -> list[bytes]:
    """Lines, and the redraws within them, which keep their carriage return."""
    return block.replace(b"\r", b"\r\n").split(b"\n")


def numbered_blocks(path: Path, notices: list[Notice]) -> Iterator[Block]:
    """Each block with its first line's number. Lines count as in `grep -n`."""
    line = 1
    for block in files.blocks(path, notices, split_long_lines=True):
        yield line, block
        line += block.count(b"\n")


def without_script(line: int, block: bytes) -> Block:
    """Some logs open with the training script, closed by a rule."""
    end = _SCRIPT_END.search(block) if line == 1 and _SCRIPT_START.match(block) else None
    return (line + block.count(b"\n", 0, end.end()), block[end.end() :]) if end else (line, block)


@dataclass
class Excerpt:
    """All of a small log; of a large one, its ends and samples that thin out as it grows."""

    blocks: list[Block] = field(default_factory=list)
    samples: list[Block] = field(default_factory=list)
    size: int = 0
    passed: int = 0
    stride: int = 1

    def add(self, block: Block) -> None:
        self.blocks.append(block)
        self.size += len(block[1])
        while self.size > WHOLE_LOG_BYTES and len(self.blocks) > 2 * END_BLOCKS:
            line, data = self.blocks.pop(END_BLOCKS)
            if self.passed % self.stride == 0:
                self.samples.append((line, data[: data.rfind(b"\n", 0, SAMPLE_BYTES) + 1]))
            self.passed += 1
            if len(self.samples) > MAX_SAMPLES:
                self.samples, self.stride = self.samples[::2], 2 * self.stride

    @property
    def is_partial(self) -> bool:
        return self.passed > 0

    def parts(self) -> list[Block]:
        return [*self.blocks[:END_BLOCKS], *self.samples, *self.blocks[END_BLOCKS:]]


class _Classifier:
    def __init__(self) -> None:
        self.tags: dict[bytes, Tags] = {}
        self.size = 0
        self.opening: bytes | None = None

    def learn(self, block: bytes, shapes: list[bytes], present: set[bytes]) -> None:
        if self.size > MAX_SHAPE_BYTES:
            self.tags, self.size = {}, 0
        new = present.difference(self.tags)
        if not new:
            return
        self.size += sum(map(len, new)) + 100 * len(new)
        self.tags.update(dict.fromkeys(new, _NOTHING))
        examples = dict(zip(shapes, segments_of(block), strict=True))
        for shape, rules in _anchored(new).items():
            self.tags[shape] = signals.classify(signals.clean(examples[shape]), rules)
        if self.opening is None:
            self.opening = next(filter(None, shapes), None)
        # A log's first line, seen again, is the next launch appended to it.
        if self.opening in new and not self.tags[self.opening] and len(self.opening) >= 12:
            self.tags[self.opening] = frozenset({"launch"})


def _anchored(shapes: set[bytes]) -> dict[bytes, set[signals.Rule]]:
    """The rules that each shape could meet."""
    text = b"\n".join(shapes) + b"\n"
    found: dict[bytes, set[signals.Rule]] = {}
    for anchor, rule in _ANCHORS:
        position = text.find(anchor)
        while position >= 0:
            end = text.find(b"\n", position)
            found.setdefault(text[text.rfind(b"\n", 0, position) + 1 : end], set()).add(rule)
            position = text.find(anchor, end)
    return found


def scan(path: Path, notices: list[Notice]) -> tuple[Story, Excerpt]:
    story, excerpt, classifier = Story(), Excerpt(), _Classifier()
    for line, block in numbered_blocks(path, notices):
        excerpt.add((line, block))
        line, block = without_script(line, block)
        shapes = shapes_of(block)
        present = set(shapes)
        classifier.learn(block, shapes, present)
        tags = classifier.tags
        sorts = {tags[shape] for shape in present} - {_NOTHING}
        if not story.is_calm or not _NOTHING.union(*sorts) <= PROGRESS_TAGS:
            _walk(story, line, block, map(tags.__getitem__, shapes))
        elif sorts:
            _skim(story, line, block, map(tags.__getitem__, reversed(shapes)), sorts)
    last_line, last = excerpt.blocks[-1] if excerpt.blocks else (0, b"")
    story.close(last_line + last.rstrip().count(b"\n"))
    return story, excerpt


def _walk(story: Story, line: int, block: bytes, tagged: Iterator[Tags]) -> None:
    for segment, tags in zip(segments_of(block), tagged, strict=True):
        if tags:
            story.read(line, segment, tags)
        line += not segment.endswith(b"\r")


def _skim(
    story: Story, line: int, block: bytes, backwards: Iterator[Tags], sorts: set[Tags]
) -> None:
    """With no failure waiting for its outcome, only the latest progress of each sort matters."""
    latest = []
    for distance, tags in enumerate(backwards, 1):
        if tags in sorts:
            sorts.remove(tags)
            latest.append((distance, tags))
            if not sorts:
                break
    count = latest[-1][0]
    tail = segments_of(block) if b"\r" in block else block.rsplit(b"\n", count)
    end = line + block.count(b"\n")
    for distance, tags in reversed(latest):
        later = sum(not segment.endswith(b"\r") for segment in tail[-distance:-1])
        story.read(end - later, tail[-distance], tags)


def lines_at(path: Path, wanted: Iterable[int | None]) -> dict[int, bytes]:
    """Those of the wanted lines that the file has. Of an endless line, its last part."""
    numbers = {number for number in wanted if number}
    found = {}
    for first, block in numbered_blocks(path, []):
        if first > max(numbers, default=0):
            break
        if inside := [n for n in numbers if first <= n <= first + block.count(b"\n")]:
            lines = block.removesuffix(b"\n").split(b"\n")
            found.update({n: lines[n - first] for n in inside if n - first < len(lines)})
    return found


def quoted(path: Path, wanted: Iterable[int | None]) -> dict[int, str]:
    """Each line as a terminal would have left it: its last redraw."""
    return {
        number: Quote(number, raw.rstrip().rpartition(b"\r")[2]).text
        for number, raw in lines_at(path, wanted).items()
    }


def cleaned_lines(path: Path, wanted: Iterable[int]) -> dict[int, str]:
    """Whole lines without colour codes; none of a file that cannot be read."""
    try:
        return {line: signals.clean(raw) for line, raw in lines_at(path, wanted).items()}
    except InputError:
        return {}
