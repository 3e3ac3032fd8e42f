"""Speed and calibration benchmarks. Run them with `python3 scripts/dev.py bench`."""
