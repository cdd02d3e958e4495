"""What an installation declares."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("app", "migrations", "pannier", "training")


def plain(name):
    return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = set(map(plain, project["dependencies"]))
    undeclared, distributions = {}, packages_distributions()
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for module in [node.module] if isinstance(node, ast.ImportFrom) else modules:
                top = module.partition(".")[0]
                is_library = top not in (*PACKAGES, *sys.stdlib_module_names)
                if is_library and declared.isdisjoint(map(plain, distributions[top])):
                    undeclared[top] = path.name
    assert undeclared == {"botocore": "bucket.py", "s3fs": "bucket.py"}
    assert set(map(plain, project["optional-dependencies"]["s3"])) == undeclared.keys()
