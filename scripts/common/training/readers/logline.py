"""What one line of a text log says.

A line is split into its numbers and its shape, the text around them. A log has few shapes, so
each is worked out once, and the rest of the log costs one regular expression a line.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from common.training import names, steps

# Digits inside a name (`acc1`, `top-5`, `R@10`) stay part of it.
NUMBER = re.compile(
    r"(?=[-+\d.nNiI])((?:[-+](?<![\w.@][-+]))?(?<![\w@])(?<!\w[-.])"
    r"(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d*)?|\d+(?:\.\d*|,\d+(?![\d.]|,\d))?|\.\d+)"
    r"(?:[eE][-+]?\d+)?|(?:nan|NaN|NAN|inf|Inf|INF)(?:inity)?\b))"
)
HOLE = "\0"

_WORD = r"[^\W\d][\w./@+-]{0,80}(?:\([\w%/]{1,12}\))?"
_PAIR = re.compile(
    rf"""(?<![\w.@+-])(?P<words>(?:{_WORD}\ ){{0,3}}?)(?P<key>{_WORD})["']?
    (?P<link>\ {{0,40}}[:=]\s{{0,40}}|\ {{1,12}}|(?=\[))
    (?P<wrap>["'\[#]\ {{0,6}}|(?:tensor|Array|array|np\.float\d*)\(\[?)?(?P<hole>\0)
    (?P<total>\ {{0,6}}(?:/|of\ )\ {{0,8}}\0)?
    (?:\ ?(?P<unit>%|(?:ms|s|secs?|seconds|min|mins|h|(?<=\0)m)(?![\w]|\ ?[:=])))?
    (?![\w\0]|[:.,-][\d\0]|-\w+=)""",
    re.VERBOSE,
)
_FRACTION = re.compile(r"(?<![\0\w/:])(?P<hole>\0)/ {0,8}\0(?![/\w]| \0:\0)")
_BAR = re.compile(r"\0%\||\[[=.>]{10,}\]|━|[\0?](?:it/s|s/it)")
_CODE = re.compile(
    r"\s*(?:#(?!#| ?\0)|(?:def|class|import|from|for|if|elif|while|return|raise|assert|File) )"
    # A call with keyword arguments, or a format string.
    r"|.*?(?:(?<=\w)(?<!tensor)(?<!rray)\((?:[^()]{0,200}, )?\w+=|\{\w+(?::[^ }]+)?\})"
)
_BOXED = re.compile(r"^│ *(\S+) *│ *(\0) *│")
_NOT_A_NAME = re.compile(r"\.(?:py|cc|cpp|cu|h|hpp)$|^(?:v_num|wandb|cuda)$|\.$")
_ASSIGNMENT = re.compile(r"\s*[\w.]+\s+=\s")
_NOT_PROGRESS = re.compile(r"best|load|restor|sav|resum|checkpoint|stop", re.I)
_ASIDE = re.compile(r"\b(?:final\w*|best)\b|^wandb(?=:)", re.I)
_SPLIT_WORD = re.compile(rf"(?<![\w.])({'|'.join(names.SPLITS)})(?![\w./]|\s*[:=]\s*\0)", re.I)
_QUALIFIERS = {*names.SPLITS, "best", "final", "average", "avg", "mean", "total", "min", "max"}
_NOISE = re.compile(
    r"info|debug|warn|warning|error|done|finished|completed?|ended|end|with|and|at|of|on|in|the|is"
    r"|to|for|after|got|has|current|results?|ms|s|mi?b|gi?b|rank\d*|.*\.(?:py)?",
    re.I,
)
_UNITS = {"sec": "s", "secs": "s", "seconds": "s", "m": "min", "mins": "min"}


@dataclass(frozen=True)
class Field:
    """The line's `index`th number is the value of `name`."""

    index: int
    name: str
    unit: str = ""


@dataclass(frozen=True)
class Shape:
    counters: tuple[Field, ...] = ()
    metrics: tuple[Field, ...] = ()
    # A progress bar, which redraws itself with a running value.
    is_bar: bool = False
    # `name = number` alone, as both source code and some summaries have it.
    is_assignment: bool = False
    # The word before the first metric, which tells a closing summary from the curve.
    label: str = ""


@lru_cache(maxsize=8192)
def shape_of(text: str) -> Shape:
    """`text` is a line with HOLE for each number."""
    if _CODE.match(text):
        return Shape()
    text = _BOXED.sub(r"\1: \2", text)
    pairs = _pairs(text)
    is_bar = bool(_BAR.search(text))
    counters, metrics = _fields(text, pairs)
    in_training = not any(names.identity(field.name).split != "train" for field in metrics)
    fraction = _FRACTION.search(text, 0, _first_metric_at(pairs, text))
    taken = {text.count(HOLE, 0, pair.start("hole")) for pair in pairs}
    if fraction and metrics and "step" not in counters:
        index = text.count(HOLE, 0, fraction.start("hole"))
        # In an evaluation loop or a bar under an epoch, `3/100` counts batches, not training.
        counts_batches = (is_bar and "epoch" in counters) or (
            not in_training and bool(_SPLIT_WORD.search(text, 0, fraction.start()))
        )
        if index not in taken and not counts_batches:
            counters["step"] = Field(index, "step")
    # An indented `name: number` alone is a line of a printed config.
    is_setting = len(metrics) == len(pairs) == 1 and text.startswith("  ") and not is_bar
    if is_setting and text.rstrip().endswith(": \0") and not names.goal_of(metrics[0].name):
        return Shape()
    if not metrics and _NOT_PROGRESS.search(text):
        return Shape()
    is_assignment = len(pairs) == 1 and bool(_ASSIGNMENT.match(text))
    words = re.findall(_WORD, text[: _first_metric_at(pairs, text)])
    label = next((word.lower() for word in reversed(words) if not _NOISE.fullmatch(word)), "")
    return Shape(tuple(counters.values()), tuple(metrics), is_bar, is_assignment, label)


def _pairs(text: str) -> list[re.Match[str]]:
    """`name 0.3` without a colon counts only on a line where one such name is a known metric."""
    pairs = [
        pair
        for pair in _PAIR.finditer(text)
        if not _NOT_A_NAME.search(pair["key"])
        and not (pair["wrap"] == "[" and text.startswith((",", " \0"), pair.end()))
    ]
    spaced = any(not pair["link"].strip() and _is_known(pair["key"]) for pair in pairs)
    return [pair for pair in pairs if spaced or pair["link"].strip() or _counter(pair)]


def _is_known(key: str) -> bool:
    timed = names.clock_unit(key) is not None
    return not timed and bool(re.search(r"(?i)loss|acc|ppl|reward|^lr$|f1|auc|iou|dice|bleu", key))


def _counter(pair: re.Match[str]) -> str | None:
    """The counter that a pair gives, as in `Epoch(train) [3]`, `Epoch num 3` or `global step 9`."""
    key = re.sub(r"\(.*\)$", "", pair["key"])
    last_two = " ".join([*pair["words"].split()[-1:], key])
    name = next((name for name in (last_two, key) if steps.counter_kind(name)), None)
    # `time per step: 0.3` and `step 12ms` are durations.
    is_duration = pair["unit"] or re.search(r"(?i)\b(?:per|every|max|warmup) $", pair["words"])
    return None if is_duration else name


def _first_metric_at(pairs: list[re.Match[str]], text: str) -> int:
    return next((pair.start("key") for pair in pairs if not _counter(pair)), len(text))


def _fields(text: str, pairs: list[re.Match[str]]) -> tuple[dict[str, Field], list[Field]]:
    """The best counter of each kind, and the metrics under the split that the line has reached."""
    ranked: dict[str, tuple[int, Field]] = {}
    metrics: dict[str, Field] = {}
    aside = _ASIDE.search(text, 0, _first_metric_at(pairs, text))
    for pair in pairs:
        index = text.count(HOLE, 0, pair.start("hole"))
        said = _SPLIT_WORD.findall(text[: pair.start("key")])
        split = said[-1].lower() if said else "train"
        if counter := _counter(pair):
            kind = "epoch" if steps.counter_kind(counter) == "epoch" else "step"
            rank = steps.counter_rank(counter) or 0
            if steps.counter_kind(counter) == "doubtful":
                kind = "epoch" if counter.lower() == "epochs" else "step"
                # `iterations: 20000` alone, or after other pairs, is a setting.
                leads = pair["total"] or (pair is pairs[0] and len(pairs) > 1)
                if names.SPLITS[split] != "train" or not leads:
                    continue
            if kind not in ranked or rank < ranked[kind][0]:
                ranked[kind] = rank, Field(index, kind)
        elif not pair["total"]:
            name = _name(pair)
            if names.clock_unit(name) is None:
                name = names.in_split(name, split)
            if aside and aside[0].lower() not in name:
                name = f"{aside[0].lower()}/{name}"
            unit = _UNITS.get(pair["unit"], pair["unit"] or "")
            metrics.setdefault(name, Field(index, name, unit))
    if {"train_runtime", "train_loss"} <= metrics.keys():
        metrics["train_loss"] = Field(metrics["train_loss"].index, names.WHOLE_RUN_LOSS)
    return {kind: field for kind, (_, field) in ranked.items()}, list(metrics.values())


def _name(pair: re.Match[str]) -> str:
    """`Average Val Loss: 3` has a name of three words; in `done loss=3` only `loss` is the name."""
    key = pair["key"]
    is_phrase = "_" not in key and "/" not in key and pair["link"] not in (":", "=")
    words = [key]
    for word in reversed(pair["words"].split()):
        is_part = is_phrase and not _NOISE.fullmatch(word) and "_" not in word
        if not (is_part or word.lower() in _QUALIFIERS):
            break
        words.insert(0, word)
    name = "_".join(words)
    return name.lower() if len(words) > 1 or key.istitle() or key.isupper() else name
