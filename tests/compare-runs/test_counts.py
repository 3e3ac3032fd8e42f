"""A count is right or unknown, however the evaluator words it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factorial import counts, evaluation
from support import factorial_files

STATED = {
    "12 passed / 1 failed / 2 skipped (13 effective)": (12, 1, 2),
    "12 passed/1 failed/2 skipped": (12, 1, 2),
    "**12** passed, **1** failed, 2 skipped": (12, 1, 2),
    "✅ 12 passed | 0 failed | 0 skipped": (12, 0, 0),
    "0 failed / 12 passed": (12, 0, None),
    "1,204 passed / 0 failed / 0 skipped": (1204, 0, 0),
    "0 passed / 0 failed / 0 skipped — tests did not execute": (0, 0, 0),
    "0 passed / 1 suite failed / 0 skipped (7 cases never ran)": (0, None, 0),
    "9 passed / 0 failed / 0 skipped — 31 passed once the import is fixed": (9, 0, 0),
    "9 passed / 0 failed / 0 skipped (41 assertions)": (9, 0, 0),
    "9 passed (41 assertions) / 0 failed / 0 skipped": (9, 0, 0),
    "19 total / 17 passed / 0 failed / 2 conditionally skipped": (17, 0, 2),
    "17 passed / 0 failed / 1 conditional skip (does not fire)": (17, 0, None),
    "~20 passed": (20, None, None),
    "12 passed": (12, None, None),
    "12 passed in 0.41s": (12, None, None),
    "12 passed and 3 failed": (12, 3, None),
    "12 tests passing, 0 skipped": (12, None, 0),
    "10/12 passed": (10, None, None),
    "10 / 12 tests passing, 2 failing": (10, 2, None),
    "10 of 12 pass": (10, None, None),
    "12/12 passed": (12, 0, None),
    "all 8 tests pass": (8, 0, None),
    "pass — 12 passed / 0 failed / 0 skipped": (12, 0, 0),
    "pass (12 passed, 0 failed; test_coverage=0.9)": (12, 0, None),
    "passed: 12, failed: 1, skipped: 0": (12, 1, 0),
    "Tests run: 7, Failures: 0, Errors: 0, Skipped: 0": (7, 0, 0),
    "14 test functions, all pass": (14, 0, None),
    "14 tests in 3 test files, all passing": (14, 0, None),
    "6 @Test methods, all pass / 0 failed / 0 skipped": (6, 0, 0),
    "8 tests, 23 assertions, 0 failures": (8, 0, None),
    "8 tests (23 assertions), all passed": (8, 0, None),
    "all pass / 0 failed / 0 skipped (90 effective)": (90, 0, 0),
    "20 collected (5 acceptance + 15 unit) / 0 failed / 0 skipped (20 effective)": (20, 0, 0),
    "7 tests, 0 skipped (defect_rate=1.0, so build+tests passed)": (7, 0, 0),
    "12 passed / 0 failed / 0 skipped + 1 xfail": (12, 0, 0),
    "7 deftests / 33 assertions passed / 0 failed / 0 skipped (7 effective)": (7, 0, 0),
    "test_coverage=10/12 passed": (10, None, None),
    "11 examples, 0 failures": (11, 0, None),
    "14 test functions + 20 subtests, all pass": (14, 0, None),
    "all passed / 0 skipped (14 test functions, ~30 cases after parametrization)": (14, 0, 0),
    "14 test functions, all pass (31 effective with parametrization)": (31, 0, None),
    "14 tests, all passing / 1 conditional self-skip (~13 effective; guard does not trigger)": (
        14,
        0,
        0,
    ),
    "14 test functions, all executed; 0 failed; 2 conditional skips that do not fire": (14, 0, 0),
    "ran and passed, 14 test funcs, 1 conditional skip, 13 effective": (13, 0, 1),
    "10 tests, all pass, 2 skipped (8 effective)": (8, 0, 2),
    "9 test functions, 0 skipped — test_coverage=0.95 (tests pass)": (9, 0, 0),
    "9 tests / 0 skipped (9 effective) — pass (test_coverage=0.9)": (9, 0, 0),
    "9 tests defined, 0 skipped, all pass per retort.db": (9, 0, 0),
    "2 test functions, both pass": (2, 0, None),
    "21 `#[test]` functions, all pass": (21, 0, None),
    "12 `it()` blocks, all passing": (12, 0, None),
    "13 ExUnit tests, all pass": (13, 0, None),
}
NOT_STATED = [
    "",
    "pass (test_coverage=0.9)",
    "test_coverage=1 passed",
    "pass — coverage 87%",
    "100% passed",
    "pass rate: 1.0",
    "coverage: 85 passed the gate",
    "45 assertions passed / 0 failed",
    "45 passing assertions",
    "all 45 assertions pass",
    "45 checks passed / 0 failed / 0 skipped",
    "45 passed (assertions) / 0 failed / 0 skipped",
    "45 passed / 0 failed / 0 skipped (45 assertions in 6 tests)",
    "45 passed / 0 failed / 0 skipped (assertions, across 6 test functions)",
    "3 suites passed",
    "3 test files, all pass",
    "3 test suites, all pass",
    "2 test packages, all pass",
    "4 test namespaces, 0 failures",
    "JUnit 5 tests pass",
    "all pass with JUnit 5 tests",
    "pass (R12: 3 tests minimum)",
    "R12 passed",
    "at least 3 passed",
    "≥3 tests, all pass",
    ">= 3 tests pass",
    "20+ passed",
    "15-18 passed",
    "15 - 18 passed",
    "15–18 tests, all pass",
    "14/12 passed",
    "12 unit + 5 integration passed",
    "12 unit, 5 integration tests passed",
    "12 unit tests and 5 integration tests, all pass",
    "12 tests + 5 doctests, all pass",
    "12 tests (+ 5 more in e2e), all pass",
    "12 passed (unit), 5 passed (integration)",
    "unit: 12 passed / 0 failed; e2e: 3 passed / 1 failed",
    "3 files with 4 tests each, all pass",
    "14 tests, 0 skipped",
    "14 tests, 2 failed",
    "14 tests, not all pass",
    "14 tests, almost all pass",
    "14 tests, all pass except test_delete",
    "14 tests, all pass, 2 skipped",
    "14 tests, all pass (one skipped)",
    "14 tests, 0 failed, all skipped",
    "14 tests, 0 failures, 3 errors",
    "14 tests, 12 ran, all pass",
    "14 tests defined / 0 failed / 0 skipped (0 effective)",
    "14 tests written, 0 failed — none ran",
    "14 tests / 0 failed — the suite did not compile",
    "14 tests / ? passed / 0 failed",
    "8 subtests passed / 0 failed",
    "14 tests, all pass, 1 conditional skip",
    "14 tests, all pass, 1 conditional skip (does not fire), 2 ignored",
    "14 tests, all pass, 1 skipped (11 effective)",
    "14 tests (14 effective) — tests executed (test_coverage=0.9)",
    "14 tests, pass count not recorded",
    "14 tests / passed: n/a",
    "14 tests, some tests pass",
    "14 tests, no tests pass",
    "14 tests (lint: 0 failures)",
    "unknown (README claims 12 passed)",
    "cannot verify — retort.db suggests: 5 tests passed",
    "not run (previous attempt: 9 passed / 0 failed / 0 skipped)",
    "12 passed?",
    "33 assertions passed / 0 failed / 0 skipped (33 effective)",
    "33 checks, all pass (33 effective)",
    "all pass / 0 failed / 0 skipped (≥3 effective)",
    "all pass / 0 failed / 0 skipped (15–18 effective)",
    "1 passing test file",
]


@pytest.mark.parametrize(("line", "expected"), STATED.items())
def test_a_stated_test_count_is_read(line, expected):
    tally = counts.tests(line)
    assert (tally.passed, tally.failed, tally.skipped) == expected


@pytest.mark.parametrize("line", NOT_STATED)
def test_any_other_test_count_is_unknown(line):
    assert counts.tests(line) is None


@pytest.mark.parametrize(
    ("status", "build", "tests", "passed", "without_outcome"),
    [
        ("ok (build+tests pass; one requirement unmet)", "pass", "9 tests, 0 skipped", 9, None),
        ("ok", "pass (build+test succeeded)", "9 tests, 0 skipped", 9, None),
        ("ok", "pass (build+test succeeded)", "9 tests, 2 failed", None, 9),
        ("ok", "pass (build+test succeeded)", "9 tests, 2 skipped", None, 9),
        ("ok", "pass (the score suggests build+tests passed)", "9 tests", None, 9),
        ("cannot-verify", "pass (build+tests passed)", "9 tests", None, 9),
        ("ok (build+tests ran)", "pass", "9 collected / 0 skipped", None, 9),
        ("ok", "pass", "9 tests + 4 doctests", None, None),
        ("ok", "pass", "9 test files", None, None),
    ],
)
def test_the_outcome_may_be_on_another_line(status, build, tests, passed, without_outcome):
    read = evaluation.parse(factorial_files.evaluation(status=status, build=build, tests=tests))
    assert (read.tests and read.tests.passed) == passed
    assert read.tests_without_outcome == without_outcome


def test_an_approximate_count_says_so():
    assert counts.tests("~20 passed / 0 failed").approximate
    assert counts.tests("about 20 passed").approximate
    assert counts.tests("6 test functions (12 subtests), all pass").approximate
    assert not counts.tests("20 passed / 0 failed (~85% coverage)").approximate


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("11/12 implemented, 1 partial (R12), 0 missing", (11, 12)),
        ("2/11 implemented, 9/11 partial, 0 missing", (2, 11)),
        ("12/12 implemented + 1/1 prompt instruction satisfied", (12, 12)),
        ("1/12 missing, 11/12 implemented", (11, 12)),
        ("**12 / 12** task requirements met", (12, 12)),
        ("12/12 (pinned list)", (12, 12)),
        ("12/12 requirements", (12, 12)),
        ("10 of 13 fully implemented", (10, 13)),
        ("all 12 implemented", (12, 12)),
        ("9 implemented, 2 partial, 1 missing", (9, 12)),
        ("9 implemented / 2 partial / 1 missing", (9, 12)),
        ("9 implemented, 1 partial (of 12)", (9, 12)),
        ("9 implemented, 1 partial", None),
        ("9 implemented, 1 missing, 2 deferred", None),
        ("12/12 cannot-verify", None),
        ("12/12 missing", None),
        ("missing: 2/12", None),
        ("prompt: 1/1 met, task: 11/12 met", None),
        ("partial 2/12", None),
        ("11.5/12 implemented", None),
        ("13/12 implemented", None),
        ("0/0 implemented", None),
        ("~10/12 implemented", None),
        ("unknown (README claims 12/12 implemented)", None),
        ("requirement_coverage=0.92", None),
    ],
)
def test_requirements(line, expected):
    found = counts.requirements(line)
    assert (found and (found.passed, found.total)) == expected


@given(
    st.tuples(*[st.integers(0, 999)] * 3),
    st.sampled_from([" / ", ", ", "/"]),
    st.sampled_from(["", " (test_coverage=0.75)", " — 1000 assertions", "; 3 suites passed"]),
)
def test_the_template_is_read_whatever_follows_it(numbers, separator, remark):
    words = zip(numbers, ("passed", "failed", "skipped"), strict=True)
    tally = counts.tests(separator.join(f"{n} {word}" for n, word in words) + remark)
    assert (tally.passed, tally.failed, tally.skipped) == numbers


@given(st.lists(st.sampled_from([*" ".join([*STATED, *NOT_STATED]).split(), "9" * 5000, "٣"])))
def test_any_jumble_of_words_gives_its_own_numbers_or_none(words):
    line = " ".join(words)
    tally, met = counts.tests(line), counts.requirements(line)
    assert tally is None or str(tally.passed) in line.replace(",", "").replace("٣", "3")
    assert met is None or 0 <= met.passed <= met.total
