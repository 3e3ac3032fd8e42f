"""An analysis as Markdown, in the template of its language."""

from collections.abc import Iterator

from analyst import words
from analyst.audit.analysis import Analysis
from analyst.audit.listing import Compared, Listed
from analyst.health.findings import Finding
from analyst.metrics import citations
from analyst.reports import scorecard, templates
from analyst.reports.scorecard import NOTHING
from analyst.reports.templates import Pen
from common import markdown
from common.markdown import code
from common.problems import counted

LIMITS = (25, 12, 5, 2)
_DIRECTIONS = {"higher": "↑", "lower": "↓", "same": "=", None: ""}


def printed(result: Analysis, *, everything: bool) -> str:
    for limit in (None,) if everything else LIMITS:
        pen = Pen(result.language, limit)
        text = _filled(result, pen, _plan_sections(result, pen), saved=False)
        if len(text) < markdown.MAX_REPORT_CHARACTERS:
            break
    return text


def saved(result: Analysis, limit: int | None, appendix: str) -> str:
    return _filled(result, Pen(result.language, limit), appendix, saved=True)


def _filled(result: Analysis, pen: Pen, appendix: str, *, saved: bool) -> str:
    project = result.target.project
    later = bool(project and project.is_later_edition())
    parts = {
        "run": markdown.text(result.run),
        "headline": _headline(result, pen, saved),
        "scope": _scope(result, pen),
        "unconfirmed": pen.bullets(_unconfirmed(result, pen)),
        "verdict": _verdict(result, pen),
        "scorecard": scorecard.section(result.scorecard, pen, later_edition=later, whole=saved),
        "artifacts": _artifacts(result, pen, later),
        "health": _health(result, pen),
        "metrics": _metrics(result, pen),
        "figures": _figures(result, pen) if saved else "",
        "siblings": _siblings(result, pen),
        "interpretation": _interpretation(result, pen),
        "routing": _routing(result, pen),
        "appendix": appendix,
    }
    text = templates.fill("expt_analysis", pen.lang, parts, slots=saved)
    return text.replace("\n## 8. 建议与路由\n", "\n## 8. 建议与转交\n") if later else text


def verdict_line(verdict: str, pen: Pen) -> str:
    return pen(f"**Verdict: {verdict}.**", f"**判定：{pen.term(verdict)}。**")


def _headline(result: Analysis, pen: Pen, is_saved: bool) -> str:
    if is_saved:
        return ""
    lines = [f"{verdict_line(result.verdict, pen)} {pen.text(result.reasons[0])}"]
    if result.report:
        path = code(result.report)
        lines.append(
            pen(
                f"Saved as {path}. Write its `{templates.SLOT}` lines, then run `verify` on it.",
                f"已保存为 {path}。请写完其中的 `{templates.SLOT}` 各行，再对它运行 `verify`。",
            )
        )
    return markdown.document(lines)


def _scope(result: Analysis, pen: Pen) -> str:
    target, stock = result.target, result.inventory
    size = f"{markdown.number(stock.bytes / 1e6, 3)} MB"
    items = [
        pen("Run: ", "Run：")
        + code(target.show(target.run) if target.project else result.run)
        + pen(f" ({counted(stock.files, 'file')}, {size})", f"（{stock.files:,} 个文件，{size}）"),
        pen("Plan: ", "计划：") + (code(result.plan) if result.plan else pen("none", "无")),
        result.root_plan and pen("Root plan: ", "根计划：") + code(result.root_plan),
        pen(
            f"Read: {counted(len(result.logs), 'log')} and "
            f"{counted(len(result.metrics), 'metric')}. "
            f"Paths are relative to the {'project' if target.project else 'run'}.",
            f"已读取 {len(result.logs)} 个日志、{len(result.metrics)} 个指标。"
            f"路径均相对于{'项目' if target.project else ' run '}目录。",
        ),
    ]
    warnings = markdown.warnings(result.warnings, pen.limit and min(pen.limit, 6))
    return markdown.document([markdown.bullets(filter(None, items)), warnings])


def _unconfirmed(result: Analysis, pen: Pen) -> Iterator[str]:
    for line in result.unbound:
        yield (
            pen("Unbound criterion line, ", "未绑定的判据行，")
            + f"{code(line.source)}: {pen.text(line.text, 200)}"
        )
    for step in result.completion.steps:
        if step.status == "done" and step.corroborated is None:
            name = pen.text(step.step, 80)
            yield (
                pen(
                    f"Step {name} is marked done and names no artifact",
                    f"步骤 {name} 标记为 done，但未写明产物",
                )
                + f" ({code(step.source)})"
            )


def _verdict(result: Analysis, pen: Pen) -> str:
    reasons = pen.text(words.joined(result.reasons), 1200)
    count = len(result.unbound) if result.scorecard else 0
    caveats = [f"{pen.text(edit.message)} ({code(edit.source)})" for edit in result.criteria_edits]
    caveats += [
        pen(
            f"The verdict leaves out {counted(count, 'unbound criterion line')} of the plan, "
            "listed under Unconfirmed.",
            f"计划中有 {count} 处判据未绑定，不在本判定之内，见“未确认事项”。",
        )
    ] * bool(count)
    caveats += [
        pen("A result is within seed noise of its threshold.", "有结果与阈值的差距在种子噪声之内。")
    ] * any(row.within_noise for row in result.scorecard)
    return markdown.document(
        [f"{verdict_line(result.verdict, pen)} {reasons}", pen.bullets(caveats)]
    )


def _observations(result: Analysis, pen: Pen, dimensions: str) -> str:
    items = (
        f"**{seen.severity}** {code(seen.source)}: {pen.text(seen.observation)}"
        for seen in result.observations
        if seen.dimension in dimensions
    )
    return pen.titled("Findings", "发现", items)


def _artifacts(result: Analysis, pen: Pen, later: bool) -> str:
    progress = result.completion
    deliverables = pen.table(
        (
            "Deliverable (§4)" if result.target.project else "Deliverable",
            "On disk",
            "Integrity",
            "Note",
        ),
        (
            "交付物（§4）" if result.target.project else "交付物",
            "在磁盘上" if later else "在盘",
            "完整性",
            "备注",
        ),
        [
            (code(d.path), pen.term(d.status), pen.text(d.integrity), pen.text(d.note))
            for d in result.inventory.deliverables
        ],
    )
    total, done = len(progress.steps), sum(step.status == "done" for step in progress.steps)
    found = sum(step.corroborated is True for step in progress.steps)
    steps = pen(
        f"Steps: {done} of {total} marked done, {found} with their artifacts found.",
        f"步骤：{total} 个中 {done} 个标记为 done，其中 {found} 个找到了产物。",
    )
    commands = (
        f"{pen.term(c.status)}: {code(c.command)} ({code(c.source)})"
        for c in progress.awaiting_user
    )
    carried = (f"{pen.text(note.text)} ({code(note.source)})" for note in progress.carried)
    return markdown.document(
        [
            deliverables,
            steps * bool(total),
            pen.titled("Awaiting the user", "待用户执行", commands),
            pen.titled("Unsynced amendments and signals", "未同步的修正与信号", carried),
            _observations(result, pen, "AB"),
        ]
    ) or pen("No deliverables or steps are listed.", "没有列出交付物或步骤。")


def shown_findings(health: tuple[Finding, ...]) -> list[Finding]:
    """A traceback whose last line has a kind of its own is shown once, as that kind."""
    named = {(f.file, f.line): f for f in health if f.kind != "traceback"}
    return [
        f
        for f in health
        if f.kind != "traceback"
        or (f.file, f.line) not in named
        or named[f.file, f.line].severity != f.severity
    ]


def _health(result: Analysis, pen: Pen) -> str:
    rows = [
        (
            f.severity,
            code(f.kind) + pen(", first cause", "，首要原因") * f.first_cause,
            code(f.place),
            pen.text(f.message) + (f" ×{f.count:,}" if f.count > 1 else ""),
            code(f.text, pen.limit and 160) if f.line else NOTHING,
        )
        for f in shown_findings(result.health)
    ]
    table = pen.table(
        ("Severity", "Kind", "Where", "Finding", "Line"),
        ("严重度", "类型", "位置", "发现", "原文"),
        rows,
    )
    clean = (
        pen("No signal was found.", "未发现异常信号。")
        if result.logs
        else pen(
            "There is no text log, and no signal in the metrics.",
            "没有文本日志，指标中也未发现异常信号。",
        )
    )
    return markdown.document([table or clean, _observations(result, pen, "C")])


def _listed(one: Listed) -> str:
    value = citations.shown(one.value) + (one.unit if one.unit == "%" else f" {one.unit}".rstrip())
    return f"{value} ± {markdown.number(one.spread, 3)} (n = {one.n})" if one.n else value


def _metrics(result: Analysis, pen: Pen) -> str:
    rows = [
        (
            code(one.metric, 80),
            _listed(one),
            pen.term(one.split),
            pen("scored", "已评分") if one.expectation == "scored" else pen.term(one.expectation),
            code(one.source) + (f" +{one.n - 1}" if one.n else ""),
        )
        for one in result.metrics
    ]
    table = pen.table(
        ("Metric", "Last value", "Split", "Expectation", "Source"),
        ("指标", "末值", "Split", "预期", "出处"),
        rows,
    )
    return markdown.document(
        [table or pen("No metric is on disk.", "磁盘上没有指标。"), _observations(result, pen, "D")]
    )


def _figures(result: Analysis, pen: Pen) -> str:
    images = [
        f"![{pen('Curves', '曲线')}]({path})" for path in result.figures if path.endswith(".png")
    ]
    scripts = [
        pen(f"{code(path)} redraws the curves.", f"{code(path)} 可重绘曲线。")
        for path in result.figures
        if path.endswith(".py")
    ]
    return markdown.document(images + scripts) or pen(
        "There is no curve to draw.", "没有可绘制的曲线。"
    )


def _compared(one: Compared) -> str:
    if one.value is None or one.source is None:
        return NOTHING
    return f"{one.printed} {_DIRECTIONS[one.direction]}".strip() + f" ({code(one.source)})"


def _siblings(result: Analysis, pen: Pen) -> str:
    if not result.siblings:
        return ""
    header = [code(one.metric) for one in result.siblings[0].metrics]
    rows = [
        [
            markdown.text(sibling.run),
            *map(_compared, sibling.metrics),
            pen("this run", "本 run") * (not index),
        ]
        for index, sibling in enumerate(result.siblings)
    ]
    key = pen(
        "Arrows give the direction from this run, and no cause.",
        "箭头只表示相对本 run 的方向，不说明原因。",
    )
    return markdown.document(
        [pen.table(["Run", *header, "Note"], ["Run", *header, "备注"], rows), key]
    )


def _interpretation(result: Analysis, pen: Pen) -> str:
    questions = (
        f"{code(q.id)}, **{pen.term(q.status)}**: {pen.text(q.question)}"
        + (f" ({code(q.source)})" if q.source else "")
        + (f" {pen('Answer: ', '答复：')}{pen.text(q.reason)}" if q.reason else "")
        for q in result.leakage
    )
    return markdown.document(
        [
            pen("Traces to: ", "追溯至：") + pen.text(result.traces_to) if result.traces_to else "",
            pen.titled("Leakage questions", "泄漏问题", questions)
            or pen("No leakage smell was found.", "未发现泄漏迹象。"),
            pen.titled("Limits", "局限", map(pen.text, result.limits)),
        ]
    )


def _routing(result: Analysis, pen: Pen) -> str:
    items = (
        (
            f"**{pen('You', '用户') if route.owner == 'user' else route.owner}**: "
            if route.owner
            else ""
        )
        + pen.text(route.action)
        + (f" ({code(route.source)})" if route.source else "")
        + (f" {code(route.command)}" if route.command else "")
        for route in result.routing
    )
    return pen.bullets(items) or pen("Nothing further is needed.", "无需进一步行动。")


def _plan_sections(result: Analysis, pen: Pen) -> str:
    """Shown while there are criteria left to bind."""
    if not result.plan_sections or (result.scorecard and not result.unbound):
        return ""
    parts = [pen("## The plan's sections", "## 计划的相关章节")]
    for section in result.plan_sections[: pen.limit]:
        lines = section.text.split("\n")
        shown = [
            markdown.one_line(line, pen.limit and 60 * pen.limit) for line in lines[: pen.limit]
        ]
        parts += [
            f"**{markdown.text(section.title)}** ({code(section.source)})",
            markdown.fenced(shown, "text"),
            pen.more(len(lines) - len(shown)) * (len(lines) > len(shown)),
        ]
    return markdown.document(parts)
