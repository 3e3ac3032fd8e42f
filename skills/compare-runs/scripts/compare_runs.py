#!/usr/bin/env python3
# /// script
# requires-python = ">=3.10"
# dependencies = ["matplotlib>=3.7"]
# ///
"""Compare a retort experiment's runs by factor, and show where replicates diverge."""

from common.cli import run

if __name__ == "__main__":
    run("factorial.command")
