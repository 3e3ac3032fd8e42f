#!/usr/bin/env python3
# /// script
# requires-python = ">=3.10"
# dependencies = ["matplotlib>=3.7", "numpy>=1.24", "pyyaml>=6.0.1", "scipy>=1.11"]
# ///
"""Audit a run against its plan, with every number traceable."""

from common.cli import run

if __name__ == "__main__":
    run("analyst.command")
