import pytest

from support import analyst_files


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A copy of the example STAR project, as the working folder."""
    root = analyst_files.example(tmp_path)
    monkeypatch.chdir(root)
    return root
