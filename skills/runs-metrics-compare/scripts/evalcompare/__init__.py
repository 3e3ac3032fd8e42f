"""Benchmark runs side by side: readers -> model -> comparison -> report, JSON or plot."""

SKILL = "runs-metrics-compare"
