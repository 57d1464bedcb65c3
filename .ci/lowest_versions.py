"""Prints a pin for the lowest version that pyproject.toml accepts of each dependency but torch, extras included."""

import tomllib
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

pyproject = Path(__file__).parents[1] / "pyproject.toml"
project = tomllib.loads(pyproject.read_text(encoding="utf-8"))["project"]

for line in chain(project["dependencies"], *project["optional-dependencies"].values()):
    requirement = Requirement(line)
    (lowest,) = (clause.version for clause in requirement.specifier if clause.operator == ">=")
    requirement.specifier = SpecifierSet(f"=={lowest}")
    if requirement.name != "torch":
        print(requirement)
