"""Prefixes of conda-forge's packages, made without root and kept for later builds."""

from __future__ import annotations

import hashlib
import importlib.util
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from cudadoctor.apply.system.failures import InstallerError, stop_if_disk_is_full
from cudadoctor.apply.system.permissions import make_folder
from cudadoctor.discover.probing import script_of
from cudadoctor.files import read_text
from cudadoctor.model.facts.environment import STATE_FOLDER
from cudadoctor.repair.compiling.build_environment import BuildEnvironment
from cudadoctor.repair.compiling.failures import BuildFailedError
from cudadoctor.repair.compiling.table import load_compiling_table

_PROGRAMS = ("micromamba", "mamba", "conda")
_SPECS = "cudadoctor-specs-1.txt"  # written last, so a prefix without it is unfinished
# The prefix is ours alone: conda neither lists it, nor adds the user's default packages and pins to it.
_APART = {"CONDA_REGISTER_ENVS": "false", "MAMBA_REGISTER_ENVS": "false", "CONDA_PINNED_PACKAGES": ""}


def kept_prefix(specs: Sequence[str], environment: BuildEnvironment) -> Path | None:
    """A finished prefix that has all of these."""
    for note in sorted(_home(environment).glob(f"*/{_SPECS}")):
        if set(specs) <= set((read_text(str(note)) or "").splitlines()):
            return note.parent
    return None


def make_prefix(title: str, specs: Sequence[str], environment: BuildEnvironment) -> Path:
    text = "\n".join(specs)
    prefix = _home(environment) / hashlib.sha256(text.encode()).hexdigest()[:12]
    make_folder(prefix.parent)
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        _create(prefix, specs, environment)
        (prefix / _SPECS).write_text(text, encoding="utf-8")
    except InstallerError as error:
        stop_if_disk_is_full(error)
        raise BuildFailedError(f"{title} could not be had from conda-forge. {error}") from error
    finally:
        if not (prefix / _SPECS).exists():
            shutil.rmtree(prefix, ignore_errors=True)
    return prefix


def _home(environment: BuildEnvironment) -> Path:
    return environment.workspace.prefix / STATE_FOLDER / "toolkits"


def _create(prefix: Path, specs: Sequence[str], environment: BuildEnvironment) -> None:
    """A program that is present comes first, since it knows the user's mirrors and has a cache."""
    own = environment.facts.environment.conda
    found = [(path,) for path in map(shutil.which, _PROGRAMS) if path]
    if programs := [own.command] if own and own.name in _PROGRAMS else found:
        words = ["create", "--yes", "--override-channels", "--channel", "conda-forge"]
        command = [*programs[0], *words, "--prefix", str(prefix), *specs]
        environment.workspace.run(Path(command[0]).name, command, _APART)
    else:
        command = [sys.executable, script_of("builds/conda_forge"), str(prefix), *specs]
        environment.workspace.run("py-rattler", command, _with_rattler(environment))


def _with_rattler(environment: BuildEnvironment) -> dict[str, str]:
    """The variables under which our Python finds py-rattler."""
    if importlib.util.find_spec("rattler"):
        return {}
    folder, requirement = str(environment.folder / "rattler"), load_compiling_table().conda_library
    try:
        environment.install([requirement], "--only-binary=:all:", "--target", folder, python=sys.executable)
    except InstallerError as error:
        raise BuildFailedError(
            "a compiler must come from conda-forge, but there is no micromamba, mamba or conda on PATH, "
            "and the index gave no py-rattler. Install one of them, or a CUDA toolkit."
        ) from error
    return {"PYTHONPATH": folder}
