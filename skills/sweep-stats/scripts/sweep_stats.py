#!/usr/bin/env python3
# /// script
# requires-python = ">=3.10"
# dependencies = [
#     "matplotlib>=3.7", "numpy>=1.24", "orjson>=3.9.15", "pyyaml>=6.0.1", "scipy>=1.11",
# ]
# ///
"""Summarise a sweep, and say what moved against a baseline without false alarms."""

from common.cli import run

if __name__ == "__main__":
    run("sweeps.command")
