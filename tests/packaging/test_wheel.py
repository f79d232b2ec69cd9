"""The wheel, built from the sdist and installed away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT], check=True)
    [path] = folder.glob("*.whl")
    return path


def test_the_wheel_holds_two_packages_with_every_resource(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    places = {"tasks/dlocrl": "dlocrl", "dlocrl_models": "dlocrl_models"} | {
        name: f"dlocrl/{name}" for name in ("dags", "sql", "expectations")
    }
    assert names == {
        f"{packaged}/{path.relative_to(ROOT / source)}"
        for source, packaged in places.items()
        for path in (ROOT / source).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def share_compiled_code(site):
    """Compiling it again would double the test's time. numba knows a source by its time, too."""
    for path in (ROOT / "dlocrl_models").rglob("*.nb[ic]"):
        (target := site / path.relative_to(ROOT)).parent.mkdir(exist_ok=True)
        shutil.copy(path, target)
    for path in (ROOT / "dlocrl_models").rglob("*.py"):
        shutil.copystat(path, site / path.relative_to(ROOT))


@pytest.mark.usefixtures("entity_original")
def test_the_installed_demo_runs_twice_in_any_folder(wheel, tmp_path):
    site, folder = tmp_path / "site", tmp_path / "100% Zoë's {{ folder }}"
    folder.mkdir()
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel],
        check=True,
    )
    share_compiled_code(site)
    # The shell is set up for another Airflow, which the demo must leave alone.
    foreign = tmp_path / "foreign"
    environment = os.environ | {
        "PYTHONPATH": str(site),
        "AIRFLOW_HOME": str(foreign),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{foreign}/airflow.db",
    }

    def demo():
        command = [site / "bin" / "dlocrl", "demo"]
        result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    output = demo()
    assert "Marina Bay Sands" in output
    assert "sportsteam" in output
    assert "synthetic" in output
    assert Path(output.splitlines()[-1]).is_file()
    assert f"{site}/dlocrl/dags" in (folder / "dlocrl-demo" / "airflow" / "last-run.log").read_text()
    assert demo() == output
    assert [path.name for path in folder.iterdir()] == ["dlocrl-demo"]
    assert not foreign.exists()
