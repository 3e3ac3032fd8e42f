import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from common import markdown
from common.problems import Notice

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@given(st.text("ab1 |`<>/*_[]()$&;#~\\!-=\n", min_size=1).map(str.strip).filter(bool))
def test_text_renders_as_written_in_a_table(words):
    rendered = RENDERER.render(markdown.table(["x", "y"], [[markdown.text(words), "end"]]))
    shown = html.escape(markdown.one_line(words), quote=False)
    assert f"<td>{shown}</td>\n<td>end</td>" in rendered


@given(st.text("ab|`<>*", min_size=1))
def test_code_renders_as_written_in_a_table(words):
    rendered = RENDERER.render(markdown.table(["x"], [[markdown.code(words)]]))
    assert f"<td><code>{html.escape(words)}</code></td>" in rendered


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (markdown.text("val_loss < 2"), "val_loss < 2"),
        (markdown.mean_sd(3.277136, 0.0012293), "3.27714 ± 0.00123"),
        (markdown.mean_sd(0.5, None), "0.5"),
        (markdown.signed(-0.0076303), "-0.00763"),
        (markdown.number(513482.2), "513,482"),
        (markdown.number(1500), "1500"),
        (markdown.number(None), "n/a"),
        (markdown.interval((-0.009068, -0.006193)), "[-0.00907, -0.00619]"),
        (markdown.p_value(1.4412e-8), "1.44e-08"),
        (markdown.p_value(0.049996), "0.049996"),
    ],
)
def test_number_formats(shown, expected):
    assert shown == expected


def test_cutting_warnings_keeps_every_kind():
    notices = [*(Notice("common", f"file {n}") for n in range(20)), Notice("rare", "the rare one")]
    shown = markdown.warnings(notices, 5)
    assert "the rare one" in shown
    assert "16 more" in shown
