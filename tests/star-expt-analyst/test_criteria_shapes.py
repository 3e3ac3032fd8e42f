"""Criteria in the shapes that people write, each with a run that passes and one that does not."""

import pytest

from support.analyst_files import history, scored

MET, MISSED, UNKNOWN = "met", "not met", "unmeasurable"
HIT, CLEAR = "triggered", "not triggered"


def results(**values):
    return {"results.json": values}


def seeds(folder="", **values):
    rows = zip(*values.values(), strict=True)
    return {
        f"{folder}seed_{seed}/results.json": dict(zip(values, row, strict=True))
        for seed, row in enumerate(rows)
    }


def against(ours, **others):
    return {"results.json": ours, **{f"../{n}/results.json": v for n, v in others.items()}}


def curve(**curves):
    return {"metrics.jsonl": history(**curves)}


def grid(cells, seeds_each):
    return {
        f"cells/c{cell}/seed_{seed}/results.json": {"acc": 0.5}
        for cell in range(cells)
        for seed in range(seeds_each)
    }


def classes(total, cat, dog):
    return {"ap": total, "per_class": {"cat": cat, "dog": dog}}


CASES = [
    (
        "AUROC of the probe > 0.82",
        "auroc > 0.82",
        {},
        [(results(auroc=0.8201), MET), (results(auroc=0.82), MISSED)],
    ),
    (
        "`build_rate ≥ 75%` on 60 items",
        "build_rate >= 75%",
        {},
        [
            (results(build_rate=0.75), MET),
            (results(build_rate=75), MET),
            (results(build_rate=0.749), MISSED),
        ],
    ),
    (
        "schema >=0.9, agreement =1.00 and timeouts <=0.15",
        "schema >= 0.9 and agreement = 1.00 and timeouts <= 0.15",
        {},
        [
            (results(schema=0.9, agreement=1, timeouts=0.1), MET),
            (results(schema=0.9, agreement=0.99), MISSED),
            (results(schema=0.9, agreement=1), UNKNOWN),
        ],
    ),
    (
        "val_map50_95 > 0.31 OR small mAP50-95 > 0.18",
        "val_map50_95 > 0.31 or small/mAP50-95(B) > 0.18",
        {},
        [(results(**{"small/mAP50-95(B)": 0.2}), MET), (results(val_map50_95=0.3), UNKNOWN)],
    ),
    (
        "On train: exact ≥80% AND fuzzy ≥92%",
        "exact >= 80% and fuzzy >= 92%",
        {"split": "train"},
        [(results(train_exact=0.8, train_fuzzy=0.93, val_exact=0.1), MET)],
    ),
    (
        "The cost ratio is in [0.85, 1.15]",
        "ratio in [0.85, 1.15]",
        {},
        [(results(ratio=1.15), MET), (results(ratio=1.16), MISSED), (results(ratio=0.8), MISSED)],
    ),
    (
        "Keep ≥93% of the mass on every mesh",
        "all(*.mass >= 93%)",
        {"count": 2},
        [
            (results(a={"mass": 0.93}, b={"mass": 1.0000000000000002}), MET),
            (results(a={"mass": 0.92}, b={"mass": 0.99}), MISSED),
            (results(a={"mass": 0.99}), UNKNOWN),
        ],
    ),
    (
        "Preparation takes <5 CPU-min",
        "cpu_time_s < 5min",
        {},
        [(results(cpu_time_s=299), MET), (results(cpu_time_s=300), MISSED)],
    ),
    ("Preparation takes <5 CPU-min", "prep < 300s", {}, [(results(prep=4), UNKNOWN)]),
    (
        "`std(gate) > 5e-4` over 300 steps",
        "spread(gate, 1, 300) > 5e-4",
        {},
        [
            (curve(gate=[0.5, 0.502] * 150), MET),
            (curve(gate=[0.5] * 300 + [9]), MISSED),
            (curve(gate=[0, 1] * 50), UNKNOWN),
        ],
    ),
    (
        "The std over seeds is under 2pp",
        "std(acc) < 2pp",
        {},
        [
            (seeds(acc=[0.8, 0.81, 0.82]), MET),
            (seeds(acc=[0.8, 0.83]), MISSED),
            (curve(acc=[0.8, 0.8]), UNKNOWN),
        ],
    ),
    (
        "Validation F1 improves ≥ 0.05 on the baseline",
        "val_f1 - base#val_f1 >= 0.05",
        {},
        [
            (against({"val_f1": 0.83}, base={"val_f1": 0.78}), MET),
            (against({"val_f1": 0.83}, base={"val_f1": 0.79}), MISSED),
            (results(val_f1=0.9), UNKNOWN),
        ],
    ),
    (
        "V2 or V3: EM ≥ V1 + 2pp",
        "max(v2#em, v3#em) >= v1#em + 2pp",
        {},
        [
            (against({}, v1={"em": 50}, v2={"em": 40}, v3={"em": 0.52}), MET),
            (against({}, v1={"em": 50}, v2={"em": 51}, v3={"em": 51.9}), MISSED),
        ],
    ),
    (
        "Within ±2pp of V1: look closer; worse by >2pp: halt",
        "v1#acc - acc > 2pp",
        {"kind": "kill", "undecided": "abs(acc - v1#acc) <= 2pp"},
        [
            (against({"acc": acc}, v1={"acc": 0.8}), status)
            for acc, status in [(0.77, HIT), (0.79, UNKNOWN), (0.83, CLEAR)]
        ],
    ),
    (
        "Parameter counts match within 3%",
        "abs(params - base#params) / base#params <= 3%",
        {},
        [
            (against({"params": 103}, base={"params": 100}), MET),
            (against({"params": 96}, base={"params": 100}), MISSED),
        ],
    ),
    (
        "Warm beats cold on ≥ 2/3 seeds",
        "at_least(2, warm/seed_*#acc > cold/seed_*#acc)",
        {},
        [
            (seeds("warm/", acc=[0.6, 0.6, 0.1]) | seeds("cold/", acc=[0.5, 0.5, 0.9]), MET),
            (seeds("warm/", acc=[0.9, 0.4, 0.4]) | seeds("cold/", acc=[0.5, 0.5, 0.5]), MISSED),
            (seeds("warm/", acc=[0.9, 0.4]) | seeds("cold/", acc=[0.5, 0.5, 0.5]), UNKNOWN),
        ],
    ),
    (
        "The gain's 95% CI is above zero",
        "ci_low(gain) > 0",
        {},
        [(seeds(gain=[1, 1.1, 0.9]), MET), (seeds(gain=[1, 3, 0.1]), MISSED)],
    ),
    (
        "Beat `base_v3` on BLEU with no rise in copy rate",
        "bleu > base_v3#bleu and copy_rate <= base_v3#copy_rate",
        {},
        [
            (against({"bleu": 31, "copy_rate": r}, base_v3={"bleu": 30, "copy_rate": 0.1}), s)
            for r, s in [(0.1, MET), (0.11, MISSED)]
        ],
    ),
    (
        "Some layer has purity > 0.4",
        "any(layer_*.purity > 0.4)",
        {},
        [
            (results(layer_0={"purity": 0.1}, layer_1={"purity": p}), s)
            for p, s in [(0.5, MET), (0.4, MISSED)]
        ],
    ),
    (
        "A checkpoint is written and the loss goes down",
        "exists(last.pt) and trend(loss) < 0",
        {},
        [(curve(loss=[3, 2, 1]) | {"last.pt": "x"}, MET), (curve(loss=[3, 2, 1]), MISSED)],
    ),
    (
        "R² < 0.7 → think again",
        "r2 < 0.7",
        {"kind": "kill"},
        [(results(r2=0.69), HIT), (results(r2=0.7), CLEAR), (results(x=1), UNKNOWN)],
    ),
    (
        "Kill if val_err at epoch 4 > 9.1% (before: 9.08%)",
        "at_epoch(val_err, 4) > 9.1%",
        {"kind": "kill"},
        [
            (curve(step=[300, 400, 500], epoch=[3, 4, 5], val_err=[12, 9.2, 5]), HIT),
            (
                {"train.log": "epoch 3 val_err=0.2\nepoch 4 val_err=0.091\nepoch 5 val_err=0.5\n"},
                CLEAR,
            ),
            (curve(epoch=[1, 2], val_err=[12, 11]), UNKNOWN),
        ],
    ),
    (
        "After step 50, halt if usage stays below 15% for 25 steps in a row",
        "streak(usage < 15%, 51) >= 25",
        {"kind": "kill"},
        [
            (curve(usage=[0.5] * 60 + [0.1] * 25 + [0.5]), HIT),
            (curve(usage=[0.1] * 74 + [0.5] * 9), CLEAR),
            (curve(step=range(10, 310, 10), usage=[0.1] * 30), UNKNOWN),
        ],
    ),
    (
        "`full <= max(a, b, c)`: kill",
        "full <= max(a, b, c)",
        {"kind": "kill"},
        [(results(full=f, a=1, b=3, c=2), s) for f, s in [(3, HIT), (3.1, CLEAR)]],
    ),
    (
        "Abort after 2 OOM errors",
        "signals(oom) >= 2",
        {"kind": "kill"},
        [({"a.log": "CUDA out of memory\n" * n}, s) for n, s in [(2, HIT), (1, CLEAR)]],
    ),
    (
        "测试集合法率 `>= 0.98`",
        "test_legal_rate >= 0.98",
        {},
        [(results(test={"legal_rate": 0.98}), MET), (results(val_legal_rate=0.99), UNKNOWN)],
    ),
    (
        "试跑：`parse_rate >= 0.7`，`live_rate >= 0.3`",
        "parse_rate ≥ 0.7 且 live_rate ＞＝ 0.3",
        {},
        [({"eval.log": "parse_rate: 0.7\nlive_rate: 0.2\n"}, MISSED)],
    ),
    (
        "失败数 = 0",
        "失败数 = 0",
        {},
        [(results(失败数=0), MET), (results(失败数=None, x=1), UNKNOWN)],
    ),
    (
        "不得连续 10 个 batch 梯度为零",
        "streak(grad_norm = 0) < 10",
        {},
        [
            (curve(grad_norm=[0] * 9 + [1] + [0] * 9), MET),
            (curve(grad_norm=[1] + [0] * 10), MISSED),
        ],
    ),
    (
        "得分不低于基线",
        "score >= base#score",
        {},
        [(against({"score": 7}, base={"score": b}), s) for b, s in [(7, MET), (7.1, MISSED)]],
    ),
    (
        "两个种子在验证集上均达到 IoU > 71.5%，且较同种子基线提升至少 0.4 个百分点",
        "all(val_iou > 71.5% and val_iou - base#val_iou >= 0.4pp)",
        {"count": 2},
        [
            (seeds(val_iou=[0.72, 0.75]) | seeds("../base/", val_iou=[0.716, 0.74]), MET),
            (seeds(val_iou=[0.72, 0.75]) | seeds("../base/", val_iou=[0.74, 0.716]), MISSED),
        ],
    ),
    (
        "若未同时达到 ΔAP ≥ +0.6 与 ΔAP@0.75 ≥ +0.9 个百分点，则停止",
        "not (AP - base#AP >= 0.6pp and AP@0.75 - base#AP@0.75 >= 0.9pp)",
        {"kind": "kill"},
        [
            (against({"AP": 40.6, "AP@0.75": a}, base={"AP": 40, "AP@0.75": 30}), s)
            for a, s in [(30.9, CLEAR), (30.8, HIT)]
        ],
    ),
    (
        "总体 AP 下降≥4 个百分点，或任一类别相对下降 20% 且绝对下降≥8 个百分点，则停止",
        "base#ap - ap >= 4pp or any((base#per_class.* - per_class.*) / base#per_class.* >= 20% "
        "and base#per_class.* - per_class.* >= 8pp)",
        {"kind": "kill"},
        [
            (against(classes(0.39, 0.32, 0.6), base=classes(0.4, 0.4, 0.6)), HIT),
            (against(classes(0.39, 0.07, 0.52), base=classes(0.4, 0.1, 0.6)), CLEAR),
            (against(classes(0.36, 0.4, 0.6), base=classes(0.4, 0.4, 0.6)), HIT),
        ],
    ),
    (
        "若加噪使准确率下降不到 3 个百分点，则终止",
        "clean_acc - noisy_acc < 3pp",
        {"kind": "kill"},
        [(results(clean_acc=0.9, noisy_acc=n), s) for n, s in [(0.88, HIT), (0.87, CLEAR)]],
    ),
    (
        "6 组至少完成 5 组，每组 ≥ 3 个种子",
        "n(cells/*#acc) >= 5 and all(seeds(cells/*#acc) >= 3)",
        {},
        [(grid(5, 3), MET), (grid(4, 3), MISSED), (grid(5, 2), MISSED)],
    ),
    (
        "宏 F1 < 0.98（不能太简单）",
        "macro_f1 < 0.98",
        {},
        [(results(macro_f1=0.9), MET), (results(macro_f1=0.98), MISSED)],
    ),
    (
        "Best validation accuracy ≥ 0.8",
        "best(val_acc) >= 0.8",
        {},
        [(curve(val_acc=[0.5, 0.8, 0.6]), MET), (results(val_acc=0.9), UNKNOWN)],
    ),
    (
        "All unit tests pass",
        "tests_passed = true",
        {},
        [(results(tests_passed=True), MET), (results(tests_passed=False), MISSED)],
    ),
]


@pytest.mark.parametrize(
    ("quote", "expect", "keys", "contents", "status"),
    [
        pytest.param(quote, expect, keys, contents, status, id=f"{expect[:40]}-{status}")
        for quote, expect, keys, runs in CASES
        for contents, status in runs
    ],
)
def test_a_criterion_scores_as_its_sentence_means(tmp_path, quote, expect, keys, contents, status):
    found = scored(tmp_path, quote, expect, contents, **keys)
    assert found["scorecard"][0]["status"] == status, found["scorecard"][0]["notes"]
    assert not found["unbound"]
