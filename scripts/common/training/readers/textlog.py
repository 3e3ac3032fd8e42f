"""Plain-text logs: series from `key:value`, `key=value`, printed dicts and progress bars."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from common import files
from common.problems import Notice
from common.training import names
from common.training.columns import Column, Columns
from common.training.model import SECONDS_PER, Keep, Reading
from common.training.readers import logline

_LONGEST_LINE, _LONGEST_HEADING = 20_000, 60
_DECORATION = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|[\0\x08\ufeff\u2580-\u259f]+")
_BAR_END = re.compile(r"/(?:s|it|batch)(?:, [^\]\r\n]{0,2000})?\](?=[^\r\n])")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?")
_MEASURED = re.compile(r"\.\d\d|nan|inf", re.I)
_SCRIPT_START = re.compile(rb"\s*(?:#!.*\s+)?(?:import \w+|from [\w.]+ import |\"\"\")")
_SCRIPT_END = re.compile(rb"^[=-]{40,}\r?$", re.M)


def read(path: Path, keep: Keep, notices: list[Notice]) -> Reading:
    return read_blocks(path, _numbered(path, notices), keep, notices)


def _numbered(path: Path, notices: list[Notice]) -> Iterator[tuple[int, bytes]]:
    line = 1
    for block in files.blocks(path, notices, split_long_lines=True):
        # Some logs open with the training script, closed by a rule.
        rule = line == 1 and _SCRIPT_START.match(block) and _SCRIPT_END.search(block)
        start = rule.end() if rule else 0
        yield line + block.count(b"\n", 0, start), block[start:]
        line += block.count(b"\n")


def read_blocks(
    path: Path, blocks: Iterable[tuple[int, bytes]], keep: Keep, notices: list[Notice]
) -> Reading:
    """Read (first line number, whole lines) pairs, which need not cover the whole log."""
    log = _Log(path, keep)
    for first, block in blocks:
        lines = _plain(block).split("\n")
        for number, line in enumerate(lines, first):
            if not block.endswith(b"\n") and number == first + len(lines) - 1:
                line = log.without_cut_value(number, line, notices)
            for segment in line.split("\r"):
                log.add(number, segment[:_LONGEST_LINE])
    return log.reading(notices)


def _plain(block: bytes) -> str:
    """Text without colours, and with a break where a message is glued to a progress bar."""
    return _BAR_END.sub("\\g<0>\r", _DECORATION.sub("", files.decode(block)))


def has_metrics(start: bytes) -> bool:
    """Whether a log's first block holds a result or a counted line."""
    log = _Log(Path(), lambda _: False)
    for segment in re.split(r"[\r\n]", _plain(start)):
        log.add(0, segment[:_LONGEST_LINE])
        if log.phase == _TRAINING:
            return True
    return log.phase > _PREAMBLE or log.counted_lines > 1


# A log starts with settings, which look like metrics. Each later phase proves that all before it
# was only that: first a known result such as a loss, then one with a step or an epoch.
_PREAMBLE, _RESULTS, _TRAINING = range(3)
# A running value's epoch or step, its batch, and the batches in all.
_Progress = tuple[float | None, float, float]


@dataclass
class _Log:
    path: Path
    keep: Keep
    phase: int = _PREAMBLE
    counted_lines: int = 0
    counts: dict[str, float] = field(default_factory=dict)
    # Whether the counts come from a line such as `Step 60000: lr=0`, which may preview a schedule.
    previewed: bool = False
    seeds: set[float] = field(default_factory=set)
    # The names whose last point is a running value.
    running: dict[str, _Progress] = field(default_factory=dict)
    # The split that a heading opened, and the names that have been logged under it.
    section: str = "train"
    in_section: set[str] = field(default_factory=set)
    stepped: set[str] = field(default_factory=set)
    last_text: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.columns = Columns(self.path, self.keep)

    def add(self, line: int, text: str) -> None:
        parts = logline.NUMBER.split(text)
        if len(parts) == 1 and len(text) > _LONGEST_HEADING:
            return
        shape, numbers = logline.shape_of(logline.HOLE.join(parts[::2])), parts[1::2]
        if shape.is_assignment and not _MEASURED.search(numbers[0]):
            return
        own = {counter.name: _number(numbers[counter.index]) for counter in shape.counters}
        # In an evaluation loop, or in a bar under an epoch, `3/100` counts batches.
        counts_batches = shape.opens or (shape.is_running and "epoch" in {**self.counts, **own})
        if shape.fraction is not None and not counts_batches:
            own.setdefault("step", _number(numbers[shape.fraction]))
        if own and self.previewed and any(own[k] < self.counts.get(k, 0) for k in own):
            self._begin(_PREAMBLE)
        if shape.opens or not own.items() <= self.counts.items():
            self.section, self.in_section = shape.opens or "train", set()
        # A new epoch makes the last step stale; a step alone stays within its epoch.
        self.counts = own if "epoch" in own else {**self.counts, **own}
        if shape.metrics:
            self._add_metrics(line, shape, numbers, bool(own))
        if own:
            self.previewed = bool(shape.metrics) and self.phase < _TRAINING

    def _add_metrics(
        self, line: int, shape: logline.Shape, numbers: list[str], counted: bool
    ) -> None:
        self.counted_lines += counted
        if self.phase < _TRAINING:
            self._leave_preamble(shape, numbers)
        row = len(self.columns.lines)
        self.columns.lines.append(line)
        for name, count in self.counts.items():
            _append(self.columns.column(name), row, count)
        progress = self._progress(shape, numbers)
        for name, metric in zip(self._in_section(shape), shape.metrics, strict=True):
            name, replaces = self._beside_earlier(self._name(name, shape, counted), progress)
            column = self.columns.column(name) if name else None
            if column is None:
                continue
            value = _in_unit_of(column, _number(numbers[metric.index]), metric.unit)
            if replaces:
                column.rows.pop()
                column.values.pop()
            self.last_text[name] = numbers[metric.index]
            _append(column, row, value)

    def _progress(self, shape: logline.Shape, numbers: list[str]) -> _Progress | None:
        if not shape.is_running:
            return None
        at = shape.fraction
        batch, total = (0.0, 0.0) if at is None else map(_number, numbers[at : at + 2])
        place = self.counts.get("epoch", self.counts.get("step"))
        return None if place is None and at is None else (place, batch, total)

    def _beside_earlier(self, name: str, progress: _Progress | None) -> tuple[str, bool]:
        """The series for a value, and whether it replaces that series' last, running value."""
        earlier = self.running.pop(name, None)
        if progress is None:
            return name, False
        same_place = earlier is not None and earlier[0] == progress[0]
        if earlier and same_place and earlier[1] == earlier[2] != progress[2] > 0:
            # Another loop after a finished one, as when Keras evaluates after fitting.
            self.running[name] = earlier
            return self._beside_earlier(f"afterwards/{name}", progress)
        self.running[name] = progress
        return name, bool(earlier and same_place and earlier[1] <= progress[1])

    def _in_section(self, shape: logline.Shape) -> list[str]:
        """Names under a `Validation:` heading are of that split, until one of them comes again."""
        found = [metric.name for metric in shape.metrics]
        if self.section == "train" or shape.opens:
            return found
        if self.in_section.intersection(found) or any(map(names.names_split, found)):
            self.section = "train"
        self.in_section.update(found)
        return [names.in_split(name, self.section) for name in found]

    def _name(self, name: str, shape: logline.Shape, counted: bool) -> str:
        """A curve is its counted lines. `quantized val_loss: 2.1` after them is another series."""
        if counted:
            self.stepped.add(name)
        elif name in self.stepped and not names.goal_of(name):
            return ""  # The settings of a later launch, such as `lr: 0.001`.
        elif name in self.stepped and shape.label:
            return f"{shape.label}/{name}"
        # W&B's closing summary repeats last values, rounded and without their units.
        is_repeat = name.startswith("wandb/") and names.same_thing(name[6:], self.columns.by_name)
        return "" if name == "seed" or is_repeat else name

    def _leave_preamble(self, shape: logline.Shape, numbers: list[str]) -> None:
        self.seeds |= {_number(numbers[m.index]) for m in shape.metrics if m.name == "seed"}
        results = [m.name for m in shape.metrics if names.goal_of(m.name)]
        if any(names.clock_unit(name) is None for name in results):
            phase = _TRAINING if self.counts else _RESULTS
            if phase > self.phase:
                self._begin(phase)

    def _begin(self, phase: int) -> None:
        self.phase, self.columns = phase, Columns(self.path, self.keep)
        self.running.clear()
        self.stepped.clear()

    def without_cut_value(self, line: int, text: str, notices: list[Notice]) -> str:
        """A last line without a newline may stop inside a number, or before its counter."""
        parts = logline.NUMBER.split(text.rpartition("\r")[2])
        shape = logline.shape_of(logline.HOLE.join(parts[::2]))
        final = [m.name for m in shape.metrics if m.index == len(parts) // 2 - 1]
        if not final or not re.fullmatch(r"(?:[eE][-+]?)?", parts[-1]):
            return text
        usual = self.last_text.get(final[0], "")
        # Python's repr varies by a digit or two; a fixed format does not vary.
        if not parts[-1] and _digits(parts[-2]) >= min(_digits(usual), 6):
            return text
        notices.append(
            Notice(
                "bad_lines",
                f"{self.path}: line {line} seems cut off inside its last number, so that number "
                "was skipped. If it is whole, end the file with a newline.",
            )
        )
        return text[: -len(parts[-1] + parts[-2])]

    def reading(self, notices: list[Notice]) -> Reading:
        if self.phase == _PREAMBLE and not any(
            column and len(np.unique(column.arrays[1])) > 1
            for column in map(self.columns.by_name.get, ("step", "epoch"))
        ):
            return Reading()
        found = self.columns.reading(notices)
        seed = next(iter(self.seeds)) if len(self.seeds) == 1 else None
        is_seed = seed is not None and seed >= 0 and seed.is_integer()
        return Reading(found.names, found.series, seed=int(seed or 0) if is_seed else None)


def _append(column: Column | None, row: int, value: float) -> None:
    if column:
        column.rows.append(row)
        column.values.append(value)


def _in_unit_of(column: Column, value: float, unit: str) -> float:
    """A duration in the unit that its series began with."""
    if not column.rows:
        column.unit = unit
    elif unit != column.unit and unit in SECONDS_PER and column.unit in SECONDS_PER:
        return value * SECONDS_PER[unit] / SECONDS_PER[column.unit]
    return value


def _number(text: str) -> float:
    """`12,000` has a thousands separator, and `0,52` a decimal comma."""
    if "," in text:
        text = text.replace(",", "" if _GROUPED.fullmatch(text) else ".")
    return float(text)


def _digits(number: str) -> int:
    """The characters after the decimal point, and a full count for NaN and infinity."""
    return (
        6 if number[-1:].isalpha() else len(number.partition(".")[2]) + 3 * ("e" in number.lower())
    )
