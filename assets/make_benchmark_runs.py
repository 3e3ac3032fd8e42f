#!/usr/bin/env python3
"""Write the synthetic runs in assets/benchmark/runs, in the ego harness's layout.

Nothing here was measured. Three agents are simulated: the second is stronger than the first, and
the third is the second again. The first is a legacy run, with bare helper names and no judges/.
"""

import argparse
import json
import math
import random
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

SITES = ("flights", "recipes", "housing", "courses", "museums", "laptops", "clinics", "trails")
CATEGORIES = ("easy", "medium", "hard")
BARE_SCRIPTS = (
    "await gotoAndWait('https://example.com')\ncliLog(await snapshotText())",
    "await fillInput('@4', 'near me')\nawait pressKey('Enter')",
    "await captureScreenshot()\nawait click([412, 230])",
    "cliLog(await js('document.title'))\nawait click('@7')",
)
NAMESPACED_SCRIPTS = (
    "await page.goto('https://example.com')\nconsole.log(await page.snapshot())",
    "const rows = page.locator('tr')\nawait rows.nth(1).click()\nawait rows.count()",
    "await page.getByRole('searchbox').fill('near me')\nawait page.keyboard.press('Enter')",
    "await page.evaluate(() => document.querySelector('.more').click())",
    "await page.screenshot()",
)
Record = dict[str, Any]


def write(path: Path, *records: Record) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    path.write_text("".join(lines), encoding="utf-8", newline="\n")


def transcript(draw: random.Random, legacy: bool, turns: int, page_text: str) -> list[Record]:
    entries: list[Record] = [{"type": "session", "version": 3}]
    for turn in range(turns):
        script = draw.choice(BARE_SCRIPTS if legacy else NAMESPACED_SCRIPTS)
        command = f"ego-browser nodejs <<'EOF'\n{script}\nEOF"
        call = {"type": "toolCall", "name": "bash", "arguments": {"command": command}}
        tokens = {"input": draw.randint(800, 2000) * (turn + 1), "output": draw.randint(60, 300)}
        cost = round(3e-6 * tokens["input"] + 15e-6 * tokens["output"], 6)
        text = "Uncaught Error: no such element" if draw.random() < 0.08 else page_text
        messages = (
            {"role": "assistant", "content": [call], "usage": {**tokens, "cost": {"total": cost}}},
            {"role": "toolResult", "toolName": "bash", "content": [{"type": "text", "text": text}]},
        )
        entries += [{"type": "message", "message": message} for message in messages]
    return entries


def attempt(
    folder: Path, draw: random.Random, index: int, task: int, repeat: int, size: argparse.Namespace
) -> Record:
    legacy, base = index == 0, f"{SITES[task % len(SITES)]}-{task + 1:02}"
    key, count = f"{base}__iter{repeat}", 3 + task % 3
    ease = (1.2 if legacy else 4.2) - 0.8 * (task % 3) + random.Random(task).gauss(0, 1)
    rubrics = {f"R{n + 1}": int(draw.random() < 1 / (1 + math.exp(-ease))) for n in range(count)}
    passed, turns = sum(rubrics.values()), draw.randint(size.turns // 2, size.turns)
    start = datetime(2026, 7, 1, 9, tzinfo=timezone.utc) + timedelta(days=7 * index, minutes=task)
    row = {
        "task_id": key,
        "base_task_id": base,
        "iteration_index": repeat,
        "category": CATEGORIES[task % 3],
        "verdict": passed == count,
        "score": round(passed / count, 4),
        "num_rubrics": count,
        "num_rubrics_passed": passed,
        "started_at": start.isoformat(),
        "ended_at": (start + timedelta(seconds=turns * draw.randint(20, 60))).isoformat(),
        # As in any run that has been moved, the stored path is stale.
        "session_file": f"/srv/bench/runs/{folder.name}/sessions/{key}.jsonl",
    }
    ungraded = dict.fromkeys(["verdict", "score", "num_rubrics", "num_rubrics_passed"])
    mishap = draw.random()
    if mishap < 0.03:
        row |= {**ungraded, "error": "provider_transport_failure: connection reset"}
    elif mishap < 0.06:
        row |= {**ungraded, "judge_error": "the judge's reply was not JSON"}
    elif mishap < 0.1:
        row["error"] = "task timeout after 1800 s"
    entries = transcript(draw, legacy, turns, "ok" + " row" * (size.page_bytes // 4))
    write(folder / "sessions" / f"{key}.jsonl", *entries)
    if not legacy and row["verdict"] is not None:
        judged = {"task_id": key, "metadata": {"rubric_scores": rubrics, "num_rubrics": count}}
        write(folder / "judges" / f"{key}_judge.json", judged)
    return row


def run(index: int, size: argparse.Namespace) -> None:
    day = datetime(2026, 7, 1) + timedelta(days=7 * index)
    folder = size.out / f"odysseys_pi_ego_{day:%Y%m%d}T090000Z"
    draw = random.Random(index)
    rows = [
        attempt(folder, draw, index, task, repeat + 1, size)
        for task in range(size.tasks + (index == 2))  # The third run has one task more.
        for repeat in range(size.repeats)
    ]
    passes = sum(row["verdict"] is True for row in rows)
    scores = [row["score"] for row in rows if row["score"] is not None]
    metadata = {
        "benchmark": "odysseys",
        "model": "example-agent-1" if index == 0 else "example-agent-2",
        "judge_mode": "agent",
        "judge_model": "example-judge",
        "limits": {"mode": "time"},
        "skill_file_hash": "1a" * 32 if index == 0 else "2b" * 32,
        "ego_browser_release": {"index_js_sha256": "3c" * 32 if index == 0 else "4d" * 32},
        "started_at": rows[0]["started_at"],
        "reruns": [{"count": 2}] if index == 2 else [],
    }
    summary = {
        "total_tasks": len(rows),
        "success_tasks": passes,
        "success_rate": round(passes / len(rows), 4),
        "average_score": round(sum(scores) / len(scores), 4),
    }
    write(folder / "tasks.jsonl", *rows)
    write(folder / "run_metadata.json", metadata)
    write(folder / "summary.json", summary)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "benchmark" / "runs")
    for name, default in {
        "runs": 3,
        "tasks": 16,
        "repeats": 2,
        "turns": 4,
        "page-bytes": 0,
    }.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    size = parser.parse_args()
    for index in range(size.runs):
        run(index, size)


if __name__ == "__main__":
    main()
