import shutil

import pytest

from support import ROOT
from support.factorial_files import small_experiment


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """Each skill's own input, copied under a path with a space and non-ASCII letters."""
    folder = tmp_path_factory.mktemp("inputs") / "my résults 值"
    shutil.copytree(ROOT / "assets", folder)
    small_experiment(folder / "experiment")
    return {
        "runs-diff": [folder / "training" / "baseline", folder / "training" / "wider"],
        "sweep-stats": [folder / "sweeps" / "keen-foxes"],
        "runs-metrics-compare": sorted((folder / "benchmark" / "runs").iterdir())[:2],
        "compare-runs": [folder / "experiment", "--output", "-"],
        "star-expt-analyst": [sorted(folder.rglob("EXEC_LOG.md"))[0].parent],
    }
