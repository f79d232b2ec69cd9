import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


def test_the_lock_file_meets_every_requirement_with_plain_pins():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [
        *project["dependencies"],
        *(line for extra in project["optional-dependencies"].values() for line in extra),
    ]
    pins = dict(line.split("==") for line in (ROOT / "requirements.lock").read_text().splitlines())
    versions = {canonicalize_name(name): version for name, version in pins.items()}

    assert [version for version in versions.values() if "+" in version] == []
    for requirement in map(Requirement, wanted):
        assert versions[canonicalize_name(requirement.name)] in requirement.specifier
