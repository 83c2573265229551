"""The rounds' recipes, and the environments that they build."""

import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import tomli

from benchmarks.regression.store import PYTHON, TODAY, UV, BuildError, Patient, conda_create, run

ROUNDS = Path(__file__).with_name("rounds")


@dataclass(frozen=True)
class Recipe:
    name: str
    build: list[str]  # shell steps in the new environment, whose prefix is $P. $SIDE is an empty folder
    proof: str  # Python that fails unless the library works, as far as it can with no GPU
    address: str = ""  # of the report. A healthy install has none, nor the next five fields
    symptom: str = ""
    cause: str = ""
    fails_with: str = ""  # a part of what the proof prints
    names: list[str] = field(default_factory=list)  # the first finding must give each; `a|b` takes either
    repair: list[str] = field(default_factory=list)  # shell steps that show that it can be repaired
    python: str = PYTHON
    conda: bool = False
    driver: bool = False  # whether a real libcuda, with no GPU, is on the path
    variables: dict[str, str] = field(default_factory=dict)  # may use $P and $SIDE
    options: list[str] = field(default_factory=list)  # for a use that the reporter would declare


def recipes(path):
    book = tomli.loads(path.read_text())
    return [Recipe(**entry) for entry in (*book.get("report", ()), *book.get("healthy", ()))]


def side_folder(prefix):
    return prefix.with_name(f"{prefix.name}.side")


def run_steps(steps, prefix):
    variables = {"P": str(prefix), "SIDE": str(side_folder(prefix)), "UV_PYTHON": str(prefix)}
    variables |= {"UV_EXCLUDE_NEWER": TODAY, "PATH": f"{Path(UV).parent}:{os.environ['PATH']}"}
    for step in steps:
        done = subprocess.run(
            ["bash", "-ec", step], env=os.environ | variables, cwd=prefix, capture_output=True, text=True
        )
        if done.returncode:
            raise BuildError(f"{step}: {done.stderr[-600:]}")


def _discard(store, name):
    store.discard("reports", name)
    store.discard("reports", f"{name}.side")


@contextmanager
def built(store, recipe, *, keep=False):
    """Yields the patient."""
    _discard(store, recipe.name)
    prefix = store.path("reports", recipe.name)
    side = side_folder(prefix)
    side.mkdir()
    try:
        if recipe.conda:
            conda_create(prefix, f"python={recipe.python}", "pip")
        else:
            run(UV, "venv", "-q", "-p", recipe.python, prefix)
        run_steps(recipe.build, prefix)
        variables = {
            name: value.replace("$SIDE", str(side)).replace("$P", str(prefix))
            for name, value in recipe.variables.items()
        }
        yield Patient(prefix, store.driver() if recipe.driver else None, variables=variables)
    finally:
        if not keep:
            _discard(store, recipe.name)
