"""A quick look at a job that may still be running. It writes nothing and scores nothing."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from analyst import SKILL, words
from analyst.audit import routing
from analyst.health import assess, liveness, scan
from analyst.health.assess import Examiner
from analyst.health.findings import Finding
from analyst.metrics.shelf import Shelf
from analyst.project import star
from analyst.project.targets import Target, relative
from analyst.reports import evidence
from analyst.reports.templates import Pen
from analyst.words import Text
from common import markdown, siblings
from common.markdown import code
from common.problems import InputError, Notice, counted

MAX_WORDS = 199
MAX_SIGNALS = 5

_STATES = {
    "running": (
        Text("Running", "运行中"),
        Text("Let it run, and look again later.", "让它继续运行，稍后再看。"),
    ),
    "ended": (
        Text("Ended", "已结束"),
        Text("Run the full analysis to score it.", "运行完整分析来评分。"),
    ),
    "stopped": (Text("Stopped by a failure", "因故障停止"), Text("", "")),
    "quiet": (
        Text("Quiet", "没有动静"),
        Text("Check whether the job is still alive.", "确认作业是否仍在运行。"),
    ),
}


@dataclass(frozen=True)
class Write:
    file: str
    time: str
    seconds_ago: float


@dataclass(frozen=True)
class Progress:
    file: str
    line: int
    text: str


@dataclass(frozen=True)
class Watch:
    """`state` is running, ended, stopped or quiet."""

    run: str
    state: str
    last_write: Write
    progress: Progress | None
    health: tuple[Finding, ...]
    logs: int
    next_action: str
    scored: bool
    warnings: tuple[Notice, ...]
    language: str = field(repr=False)


def _modified(path: Path) -> float:
    with contextlib.suppress(OSError):
        return path.stat().st_mtime
    return 0.0


def latest_run(project: star.Project) -> Path:
    runs = project.run_folders()
    if not runs:
        raise InputError(
            f"{project.root / star.RUNS}: holds no run. Give a folder or a log to watch."
        )
    return max(runs, key=lambda run: max(map(_modified, Shelf().sources_of(run)), default=0))


def _shower(target: Target) -> Callable[[Path], str]:
    """Paths that open from where the user stands."""
    here = Path.cwd()
    return lambda path: relative(path, here) if here in path.parents else path.as_posix()


def look(target: Target, lang: str | None) -> Watch:
    shelf, show = Shelf(), _shower(target)
    examiner = Examiner(shelf, show, target.mask, watching=True)
    health, logs = examiner.findings(target.run), examiner.logs(target.run)
    curves = {m.file: m.series for m in shelf.metrics_of(target.run) if m.series.axis}
    sources = sorted({*logs, *curves}, key=lambda path: (_modified(path), path))
    if not sources:
        cause = (
            shelf.notices[0].message
            if shelf.notices
            else "Give a text log, or the folder that the job writes to."
        )
        raise InputError(
            f"{target.run}: has no log or metric history to watch. "
            f"{cause}{siblings.hint(target.run, SKILL)}"
        )
    newest = sources[-1]
    idle = time.time() - _modified(newest)
    moving = next((p for p in reversed(sources) if p in logs and logs[p].progress), None)
    story = logs.get(moving or newest)
    progress = None
    if moving and story and story.progress:
        progress = Progress(show(moving), story.progress.line, target.mask(story.progress.text))
    elif lined := [p for p in sources if p in curves and curves[p].lines is not None]:
        metrics = [m.series for m in shelf.read(lined[-1])]
        line = max(int(series.lines[-1]) for series in metrics if series.lines is not None)
        text = scan.quoted(curves[lined[-1]].source, [line]).get(line, "")
        progress = Progress(show(curves[lined[-1]].source), line, target.mask(text))
    current = {path.with_suffix("") for path in (newest, moving or newest)}
    if any(
        f.severity == "blocker"
        and (f.path.with_suffix("") in current or _modified(f.path) >= _modified(newest) - 60)
        for f in health
    ):
        state = "stopped"
    elif story and (story.has_ended or liveness.is_complete(story)):
        state = "ended"
    else:
        state = (
            "quiet"
            if idle > (liveness.patience(story) if story else liveness.STALL_SECONDS)
            else "running"
        )
    urgent = routing.most_urgent(health)
    fix = routing.remedy(urgent) if urgent and (urgent.undermines or state != "ended") else None
    moment = datetime.fromtimestamp(_modified(newest)).astimezone().isoformat(timespec="seconds")
    return Watch(
        run=target.run.name,
        state=state,
        last_write=Write(show(newest), moment, round(idle, 1)),
        progress=progress,
        health=tuple(health),
        logs=len(logs),
        next_action=fix[1] if fix else _STATES[state][1],
        scored=False,
        warnings=tuple(
            dict.fromkeys(n for n in shelf.notices if n.code not in ("restart", "summary_only"))
        ),
        language=lang or target.language,
    )


def _clipped(text: str, count: int) -> str:
    parts = text.split()
    return text if len(parts) <= count else " ".join(parts[:count]) + "…"


def _tail(text: str, count: int) -> str:
    """A message glued to a progress bar is at the line's end."""
    _, glued, message = text.rpartition("it]" if "it]" in text else "/s]")
    return _clipped(message if glued and message.strip() else text, count)


def render(result: Watch) -> str:
    for count in range(MAX_SIGNALS, -1, -1):
        text = _rendered(result, Pen(result.language), count)
        if len(text.split()) <= MAX_WORDS - 10:
            break
    return text


def _rendered(result: Watch, pen: Pen, count: int) -> str:
    write, progress = result.last_write, result.progress
    state, ago = words.say(_STATES[result.state][0], pen.lang), assess.duration(write.seconds_ago)
    signals = evidence.shown_findings(result.health)
    lines = [
        pen(
            f"**{state}.** Last write {ago} ago ({write.time}), to {code(write.file)}.",
            f"**{state}。** 最后写入于 {ago} 前（{write.time}）：{code(write.file)}。",
        ),
        pen("Latest progress, ", "最新进度，")
        + f"{code(f'{progress.file}:{progress.line}')}: {code(_clipped(progress.text, 40))}"
        if progress
        else pen("No progress line yet.", "尚无进度行。"),
        markdown.bullets(
            f"**{f.severity}** {f.kind}{pen(' (first cause)', '（首要原因）') * f.first_cause}"
            f"{pen(' (recovered)', '（已恢复）') * f.recovered}, {code(f.place)}: "
            f"{code(_tail(f.text, 16), 160)}"
            for f in signals[:count]
        ),
        pen(
            f"{len(signals) - count} more (`--json` lists them).",
            f"另有 {len(signals) - count} 项（见 `--json`）。",
        )
        * (len(signals) > count),
        pen(
            f"No signal in {counted(result.logs, 'log')} or the curves.",
            f"{result.logs} 个日志与曲线中均无异常信号。",
        )
        * (not signals),
        pen(
            f"{counted(len(result.warnings), 'warning')} about what was read (`--json` lists "
            "them).",
            f"读取时有 {len(result.warnings)} 条警告（见 `--json`）。",
        )
        * bool(result.warnings),
        pen("Next: ", "下一步：") + words.say(result.next_action, pen.lang),
        pen("This run has not been scored.", "该 run 尚未评分。"),
    ]
    return markdown.document(lines)
