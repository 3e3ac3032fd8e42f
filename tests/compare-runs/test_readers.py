"""Each file format: as it should be, as people save it, and damaged."""

import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factorial import analyses, discovery, evaluation, technologies
from factorial.model import Requirements, Tally
from support import damaged
from support import factorial_files as build

GO = {"language": "go"}
EVALUATION = build.evaluation(10, 12)


@pytest.mark.parametrize(
    "restyle",
    [
        lambda text: text,
        lambda text: text.replace(":**", "**:"),
        lambda text: text.replace("**", ""),
        lambda text: text.replace("- **", "* **"),
        lambda text: text.replace("- **", "**"),
        lambda text: text.replace("- **", "| **").replace(":**", "** |"),
        lambda text: text.replace("/ 0 failed", "/\n  0 failed"),
        lambda text: text.replace("## Summary", "## Overview"),
        lambda text: text.replace("## Summary", "```\nTests: 99 passed\n```\n\n## Results"),
        lambda text: text.replace("## Summary", "- **Tests:** 99 passed\n\n## Summary"),
        lambda text: text.replace("10/12 implemented, 0 partial, 2 missing", "see the table"),
        lambda text: f"```markdown\n{text}\n```\n",
    ],
)
def test_layouts_of_an_evaluation(restyle):
    read = evaluation.parse(restyle(EVALUATION))
    assert (read.known_schema, read.status, read.build) == (True, "ok", "pass")
    assert (read.requirements, read.tests) == (Requirements(10, 12), Tally(5, 0, 0))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("✅ PASS (no failures)", "pass"),
        ("succeeded", "pass"),
        ("**fail** — passes only after a fix", "fail"),
        ("unavailable (would pass)", None),
        ("cannot-verify — retort.db says pass", None),
        ("failed to verify", None),
    ],
)
def test_build_status(line, expected):
    assert evaluation.parse(build.evaluation(build=line)).build == expected


def test_an_evaluation_cut_at_any_character_is_right_or_unknown():
    for text in (EVALUATION, EVALUATION.replace("10/12 implemented", "see below")):
        for end in range(len(text)):
            read = evaluation.parse(text[:end])
            assert read.requirements in (None, Requirements(10, 12)), text[:end]
            assert read.tests is None or read.tests.passed == 5


@pytest.mark.parametrize(
    "text",
    [
        "- **Shape:** Flask API\n- **Structure:** Django",
        "**Shape**: Flask\nAPI\n",
        "## Shape\n\nFlask\nAPI\n\nNot Django.\n",
        "### **Shape**\n- Flask API\n## Flow\n",
        "## Shape: Flask API\n",
    ],
)
def test_shape_line(text):
    assert evaluation.shape(f"# Summary\n\nMCP-shaped, in good shape.\n\n{text}") == "Flask API"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_give_the_same_result(tmp_path, encoding):
    clean = build.result_of(build.small_experiment(tmp_path))
    for path in (tmp_path / "runs").rglob("*.*"):
        path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert build.result_of(tmp_path) == clean


def test_bad_findings_lines_are_counted_and_skipped(tmp_path):
    good = json.dumps(build.finding("lint_warning"))
    run = build.add_run(tmp_path, GO)
    build.write(run / "findings.jsonl", f'{good}\n{{"cut\n\n[1]\n{{"kind": 3}}\n{good}\n')
    result = build.result_of(tmp_path)
    assert (result["runs"][0]["findings"], result["gaps"]["bad_findings_lines"]) == (2, 3)
    assert "skipped 3 lines" in build.report_of(tmp_path)


@pytest.mark.parametrize(
    "spell",
    [
        lambda found: json.dumps(found, indent=2),
        lambda found: "\n".join(json.dumps(each, indent=2) for each in found),
        lambda found: "\n".join(["```json", *map(json.dumps, found), "```"]),
    ],
)
def test_findings_as_models_also_write_them(tmp_path, spell):
    run = build.add_run(tmp_path, GO)
    build.write(run / "findings.jsonl", spell([build.finding("lint_warning")] * 2))
    result = build.result_of(tmp_path)
    assert (result["runs"][0]["findings"], result["gaps"]["bad_findings_lines"]) == (2, 0)


ANOVA = """
Response: _tokens    transform: log10(y)
R² = 0.7  Adj R² = 0.6
                      sum_sq    df      F    PR(>F)
C(model)                 1.5   1.0   67.7  9.8e-11
C(language)              0.5   1.0    7.2     0.04
C(language):C(model)     0.1   1.0    0.3      0.6
Residual                 0.7  48.0    NaN      NaN

Significant (p < 0.1): model
"""


def quotes(text, file="reports/anova.txt"):
    found = analyses.quotes(text, file, ["language", "model"], ["_tokens", "code_quality"])
    return [(q.factors, q.response, q.p, dict(q.statistics), q.line) for q in found]


def test_anova_table():
    assert quotes(ANOVA) == [
        (("model",), "_tokens", 9.8e-11, {"sum_sq": "1.5", "F": "67.7"}, 5),
        (("language",), "_tokens", 0.04, {"sum_sq": "0.5", "F": "7.2"}, 6),
        (("language", "model"), "_tokens", 0.6, {"sum_sq": "0.1", "F": "0.3"}, 7),
    ]


def test_a_table_that_statsmodels_prints():
    import pandas
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    data = pandas.DataFrame({"model": list("aaabbb"), "y": [1, 2, 4, 5, 7, 6]})
    for kind in (1, 2):
        table = anova_lm(ols("y ~ C(model)", data).fit(), typ=kind)
        ((_, _, p, _, _),) = quotes(table.to_string())
        assert p == pytest.approx(table["PR(>F)"].iloc[0], abs=1e-6)


def test_markdown_analysis():
    text = (
        "| Factor | p-value | η² |\n|---|---|---|\n| **model** | 0.003** | 0.41 |\n\n"
        "## Tokens\n### Main effects\n- language: p = 0.2, effect size = 0.1\n"
        "- model and language: p = 0.5\n\n"
        "| Factor | Level | Mean | N |\n|--|--|--|--|\n| model | a | 0.04 | 4 |\n"
    )
    assert quotes(text, "reports/analysis/code_quality-summary.md") == [
        (("model",), "code_quality", 0.003, {"η²": "0.41"}, 3),
        (("language",), "_tokens", 0.2, {"effect size": "0.1"}, 7),
    ]


@pytest.mark.parametrize(
    "line",
    [
        "model is significant at p < 0.1",
        "Significant factors at p < 0.10: model",
        "model: p = 0,03",
        "| Factor | p |\n|-|-|\n| model | 1.7 |",
    ],
)
def test_what_is_not_a_p_value_is_not_quoted(line):
    assert quotes(line) == []


@pytest.mark.parametrize(
    ("cells", "known", "expected"),
    [
        (["a=x_b=org/m-4.8_c=y"], [], {"a": "x", "b": "org/m-4.8", "c": "y"}),
        (["agent=claude_code_model=q4_k_m"], [], {"agent": "claude_code", "model": "q4_k_m"}),
        (["a=x_y_max_turns=5"], ["max_turns", "turns"], {"a": "x_y", "max_turns": "5"}),
        (["a=x_max_turns=5", "a=y_z_max_turns=9"], [], {"a": "x", "max_turns": "5"}),
        (["model=o_mini_t=1", "model=p_mini_t=1"], [], {"model": "o_mini", "t": "1"}),
        (["flags=-j=4_os=mac"], [], {"flags": "-j=4", "os": "mac"}),
    ],
)
def test_factors_in_a_cell_name(cells, known, expected):
    assert discovery.factors_in_names(cells, known, [])[cells[0]] == expected


WORD = st.text("abc_-./", min_size=1, max_size=6)


@given(st.dictionaries(st.sampled_from(["max_turns", "x.y", "top-k", "z/w"]), WORD, min_size=1))
def test_a_name_with_known_factors_splits_back_into_them(factors):
    name = "_".join(f"{key}={level}" for key, level in factors.items())
    assert discovery.factors_in_names([name], factors, []) == {name: factors}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("requirements.txt", "Flask==3\n# fastapi\npytest\n", {"Flask"}),
        ("pyproject.toml", 'packages = ["soccer_mcp"]\ndependencies = ["pandas"]', {"pandas"}),
        ("pyproject.toml", 'description = "Like Flask"\ndependencies = ["mcp>=1"]', {"MCP SDK"}),
        (
            "package.json",
            '{"scripts": {"a": "echo"}, "dependencies": {"koa": 2}, "devDependencies": {"pg": 1}}',
            {"Koa"},
        ),
        (
            "go.mod",
            "module gin\nrequire (\n github.com/go-chi/chi v5.0\n gorm.io/gorm v1 // indirect\n)",
            {"chi", "standard library"},
        ),
        ("go.mod", "module books\n\ngo 1.22\n", {"standard library"}),
        ("go.mod", "module books\nrequire example.com/unheard v1.0.0\n", set()),
        ("Cargo.toml", '[dependencies]\naxum = "1"\n[dev-dependencies]\nwarp = "1"\n', {"Axum"}),
        ("pom.xml", "<!-- quarkus --><artifactId>javalin</artifactId>", {"Javalin"}),
    ],
)
def test_manifests(name, text, expected):
    assert technologies.stack(None, {name: text}, "").named == expected


def test_the_database_gains_no_side_files_and_rows_in_its_journal_are_read(tmp_path):
    root = tmp_path / "odd ?#%41 名"
    build.add_run(root, GO)
    build.add_row(root, GO, _tokens=10)
    assert build.result_of(root)["runs"][0]["tokens"] == 10
    assert sorted(path.name for path in root.iterdir()) == ["retort.db", "runs"]
    with closing(sqlite3.connect(root / "retort.db")) as writer:
        build.insert_row(writer, GO, _tokens=20)
        before = {path: path.read_bytes() for path in root.glob("retort.db*")}
        assert build.result_of(root)["runs"][0]["tokens"] == 20
        assert {path: path.read_bytes() for path in root.glob("retort.db*")} == before


@pytest.fixture(scope="module")
def complete(tmp_path_factory):
    root = build.small_experiment(tmp_path_factory.mktemp("complete"))
    run = root / "runs" / "language=go_model=a" / "rep1"
    build.write(run / "go.mod", "module a\nrequire github.com/gin-gonic/gin v1.9.1\n")
    build.write(run / "package.json", {"dependencies": {"express": "4"}})
    build.write(run / "scores.json", {"test_coverage": 0.5})
    build.write(run / "stack.json", GO)
    build.write(root / "reports" / "anova.txt", ANOVA)
    build.write(root / "REQUIREMENTS.json", {"requirements": [{"id": "R1", "requirement": "a"}]})
    return root, sorted([*run.rglob("*.*"), *root.glob("*.*"), root / "reports" / "anova.txt"])


@given(data=st.data())
def test_damage_to_every_file_at_once_still_gives_a_report(complete, data):
    root, paths = complete
    originals = {path: path.read_bytes() for path in paths}
    try:
        for path, content in originals.items():
            path.write_bytes(data.draw(damaged(content)))
        assert build.result_of(root)["coverage"]["evaluated"] == 8
        assert "## Links" in build.report_of(root)
    finally:
        for path, content in originals.items():
            path.write_bytes(content)
