"""The ledger's Markdown: one table for each claim, one row for each run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from analyst.audit.verdict import VERDICTS
from analyst.ledger.claims import Claim, ClaimsMap
from analyst.ledger.entries import Entry, Figure, Gap
from analyst.reports import templates
from analyst.reports.scorecard import NOTHING
from analyst.reports.templates import Pen
from common import markdown
from common.markdown import code
from common.problems import counted


def body(
    scope: str,
    entries: Sequence[Entry],
    gaps: Sequence[Gap],
    claims: ClaimsMap,
    pen: Pen,
    *,
    later: bool,
) -> str:
    kept = {entry.run: entry for entry in entries if not entry.excluded}
    mapped = {run for claim in claims.claims for run in claim.runs}
    others = [entry for run, entry in kept.items() if run not in mapped]
    writer = _Tables(pen, claims.protocols, later)
    excluded = [
        (
            code(e.run),
            pen.term(e.verdict),
            f"{pen.text(e.excluded)} ({code(e.report)})",
            pen.text(e.next_step or ""),
        )
        for e in entries
        if e.excluded
    ]
    parts = {
        "scope": markdown.text(scope),
        "summary": _summary(list(kept.values()), len(excluded), len(gaps), pen),
        "main": pen.or_none(
            *(writer.of_claim(c, kept) for c in claims.claims if c.kind == "claim")
        ),
        "ablations": pen.or_none(
            *(writer.of_claim(c, kept) for c in claims.claims if c.kind == "ablation")
        ),
        "other": pen.or_none(writer.table(others, {})),
        "excluded": pen.or_none(
            pen.table(
                ("Run", "Verdict", "Why excluded", "Next step"),
                ("Run", "判定", "排除原因", "下一步"),
                excluded,
            )
        ),
        "gaps": pen.or_none(
            pen.bullets(f"{code(gap.subject)}: {pen.text(gap.reason)}" for gap in gaps)
        ),
    }
    return templates.fill("results", pen.lang, parts)


def _summary(kept: Sequence[Entry], excluded: int, gaps: int, pen: Pen) -> str:
    counts = [(word, sum(entry.verdict == word for entry in kept)) for word in reversed(VERDICTS)]
    tally = pen(", ", "，").join(f"{count} {pen.term(word)}" for word, count in counts if count)
    return pen(
        f"{counted(len(kept), 'run')} counted{tally and f' ({tally})'}, {excluded} excluded, "
        f"{counted(gaps, 'gap')}.",
        f"计入 {len(kept)} 个 run{tally and f'：{tally}'}；排除 {excluded} 个；缺口 {gaps} 处。",
    )


def _name(figure: Figure) -> str:
    return figure.metric.strip("`* ")


def _each(cells: Iterable[str]) -> str:
    """One cell for several metrics: said once where they agree."""
    found = [cell or NOTHING for cell in cells]
    return (found[0] if len(set(found)) == 1 else " / ".join(found)) if found else NOTHING


class _Tables:
    def __init__(self, pen: Pen, protocols: Mapping[str, str], later: bool) -> None:
        self.pen, self.protocols, self.later = pen, protocols, later

    def of_claim(self, claim: Claim, kept: Mapping[str, Entry]) -> str:
        own = [entry for run, entry in kept.items() if run in claim.runs]
        if not own:
            return ""
        varied = f"varied: {markdown.text(claim.varied)}" if claim.varied else ""
        table = self.table(own, claim.runs, claim.unmeasured, is_ablation=claim.kind == "ablation")
        return markdown.document([f"### {markdown.text(claim.text)}", varied, table])

    def table(
        self,
        entries: Sequence[Entry],
        variants: Mapping[str, str],
        unmeasured: Sequence[str] = (),
        *,
        is_ablation: bool = False,
    ) -> str:
        if not entries:
            return ""
        pen = self.pen
        metrics = list(
            dict.fromkeys(_name(figure) for entry in entries for figure in entry.figures)
        )
        seeded = self.later or any(
            f.n not in ("", "1", NOTHING) for e in entries for f in e.figures
        )
        absent = pen("not measured", "未测量")
        rows = []
        for entry in entries:
            own = sorted(entry.figures, key=lambda figure: metrics.index(_name(figure)))
            sources = "; ".join(dict.fromkeys(figure.source for figure in own))
            rows.append(
                [
                    code(entry.run),
                    markdown.text(variants.get(entry.run) or NOTHING),
                    *(_each(f.value for f in own if _name(f) == metric) for metric in metrics),
                    *[_each(f.n for f in own), _each(f.spread for f in own)] * seeded,
                    _each(figure.split for figure in own),
                    pen.term(entry.verdict),
                    f"{sources} @ {Path(entry.report).stem}".strip(),
                ]
            )
        width = len(rows[0]) - len(metrics) - 2
        rows += [
            [NOTHING, markdown.text(name), *[absent] * len(metrics), *[NOTHING] * width]
            for name in unmeasured
        ]
        names = list(map(code, metrics))
        en = [
            "Run",
            "Variant" if is_ablation else "Variant / setting",
            *names,
            *["Seeds / n", "Spread"] * seeded,
            "Split",
            "Verdict",
            "Source",
        ]
        zh = [
            "Run",
            "变体" if is_ablation else "变体 / 设置",
            *names,
            *["种子数 / n", "离散度"] * seeded,
            "Split",
            "判定",
            "来源",
        ]
        count = pen(f"{counted(len(entries), 'run')} scored.", f"共评分 {len(entries)} 个 run。")
        return markdown.document(
            [pen.table(en, zh, rows), *self._cautions(entries, metrics), count]
        )

    def _cautions(self, entries: Sequence[Entry], metrics: Sequence[str]) -> Iterator[str]:
        pen = self.pen
        stated = {
            e.run: markdown.text(self.protocols.get(e.run, pen("not stated", "未说明")))
            for e in entries
        }
        splits = [
            {e.run: f.split for e in entries for f in e.figures if _name(f) == metric}
            for metric in metrics
        ]
        for what, by_run in zip(
            [pen("Protocols", "协议"), *map(code, metrics)], [stated, *splits], strict=True
        ):
            if len(set(by_run.values())) > 1:
                both = "; ".join(f"{code(run)} {value}" for run, value in by_run.items())
                yield pen(
                    f"⚠ {what}: not comparable across rows ({both}).",
                    f"⚠ {what}：各行不可直接比较（{both}）。",
                )
