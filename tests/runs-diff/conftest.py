import pytest

from rundiff.command import main
from support import strict_json


@pytest.fixture
def report(capsys, tmp_path, monkeypatch):
    """The Markdown report, run from `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        assert main(list(map(str, arguments))) == code
        return capsys.readouterr().out

    return run


@pytest.fixture
def diff(report):
    """The JSON result, with `codes` added for its warnings."""

    def run(*arguments, code=0):
        result = strict_json(report(*arguments, "--json", code=code))
        return {**result, "codes": [warning["code"] for warning in result["warnings"]]}

    return run
