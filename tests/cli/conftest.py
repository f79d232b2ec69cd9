from types import SimpleNamespace

import pytest

from dlocrl.cli import main
from dlocrl.workspace import Workspace


@pytest.fixture
def dlocrl(capsys):
    """Runs a command line in this process. A workspace stands for `-w DIR`."""

    def run(*words):
        argv = [f"--workspace={word.root}" if isinstance(word, Workspace) else str(word) for word in words]
        try:
            code = main(argv)
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def empty(tmp_path_factory):
    return Workspace.create(tmp_path_factory.mktemp("empty"))
