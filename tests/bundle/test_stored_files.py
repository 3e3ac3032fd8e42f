"""What a release wrote still opens. Never regenerate these fixtures: add new ones beside them."""

import shutil

from support import ROOT, run_skill, strict_json
from support.factorial_files import small_experiment

STORED = ROOT / "tests" / "fixtures" / "stored"


def test_version_1_criteria_reports_and_ledger(tmp_path):
    project = shutil.copytree(STORED / "star-1", tmp_path / "star") / "project"

    def analyst(*arguments):
        done = run_skill("star-expt-analyst", *arguments, "--json", cwd=project)
        assert done.returncode == 0, done.stdout + done.stderr
        return strict_json(done.stdout)

    for plan, run, verdict in (
        ("wide", "00_wide_v2", "met"),
        ("narrow", "01_narrow", "partially met"),
    ):
        (report,) = (project / "wkdrs" / run).glob("EXPT_ANALYSIS_*.md")
        assert analyst("verify", report)["checked"] > 0
        for criteria in (f"../criteria/{plan}.yaml", report):
            assert analyst(plan, "--criteria", criteria)["verdict"] == verdict
    assert analyst("aggregate", "--claims", "../criteria/claims.yaml")["status"] == "unchanged"


def test_a_version_1_comparison_is_known_as_untouched_or_as_edited(tmp_path):
    small_experiment(tmp_path)
    report = tmp_path / "reports" / "comparison.md"
    report.parent.mkdir(exist_ok=True)
    stored = (STORED / "comparison-1.md").read_text("utf-8")
    for text, code in ((stored, 0), (stored.replace("<!-- /slot", "Prose.\n<!-- /slot"), 2)):
        report.write_text(text, "utf-8")
        assert run_skill("compare-runs", tmp_path).returncode == code
