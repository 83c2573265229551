"""The installers that cudadoctor knows: how each is recognised, and its command for a package change.

To add one, give it a row in INSTALLERS, and a module in `apply/installers/` that defines `BACKEND`.
The plan shows the command that a user would type. For conda, the repair runs these very words. For pip and
uv it runs several commands to the same end, so as to resolve and download before it changes anything.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from urllib.parse import urlsplit

from cudadoctor.distributions.requirements import Dependency, written_name
from cudadoctor.model.actions import PackageChange, Words
from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.facts.environment import Environment, Installer
from cudadoctor.model.facts.packages import CONDA_CUDA_PIN, Manager, Package
from cudadoctor.model.values import Record


class InstallerSpec(Record, frozen=True):
    name: str  # also its program's
    manager: Manager  # the kind of package that it installs
    backend: str  # its module in apply/installers
    # Its arguments, given the change, the environment, and the version of conda's `cuda-version` package.
    words: Callable[[PackageChange, Environment, str | None], Words]
    module: str | None = None  # where an environment holds this module, `python -m` starts it
    python_option: str | None = None  # aims the program on PATH at an environment that lacks the module
    venv_key: str | None = None  # in the pyvenv.cfg of the environments that it makes
    no_cache: str | None = None  # the setting that keeps its downloads out of an image
    source_build: Words = ()  # compiles a requirement against what is installed; with {python}


def command_for(
    change: PackageChange, environment: Environment, cuda_version: str | None = None
) -> Words | None:
    """The command that makes the change. None where the environment has no known installer for it."""
    installer = installer_for(change.manager, environment)
    if installer is None:
        return None
    words = INSTALLERS[installer.name].words(change, environment, cuda_version)
    return (*installer.command, *map(without_credentials, words))


def source_build_command(package: Package, environment: Environment) -> Words | None:
    """The command that compiles it. It passes over the cache, which holds the earlier build."""
    installer = installer_for(package.manager, environment)
    if installer is None or not INSTALLERS[installer.name].source_build:
        return None
    words = [word.format(python=environment.python) for word in INSTALLERS[installer.name].source_build]
    version = package.version.partition("+")[0]
    options = ["--no-build-isolation", "--no-deps", f"--no-binary={package.name}"]
    return (*installer.command, *words, *options, f"{package.name}=={version}")


def installer_for(manager: Manager, environment: Environment) -> Installer | None:
    installer = environment.conda if manager == "conda" else environment.pip
    # A snapshot from a later release may name one that this release lacks.
    return installer if installer and installer.name in INSTALLERS else None


def installers_of(manager: Manager) -> list[InstallerSpec]:
    return [spec for spec in INSTALLERS.values() if spec.manager == manager]


def conda_words(
    change: PackageChange, environment: Environment, cuda_version: str | None, *, frozen: bool | None = None
) -> Words:
    """conda's arguments. `frozen` holds the installed packages, by default where the change moves none."""
    target = ["--yes", "--prefix", environment.prefix]
    if change.action == "remove":
        return ("remove", "--force", *target, *change.requirements)
    for channel in filter(None, (*environment.channels, change.index)):
        target += ["--channel", channel]
    if change.action == "reinstall":
        return ("install", "--force-reinstall", "--no-deps", *target, *change.requirements)

    if frozen is None:
        frozen = not change.moves
    specs = list(change.requirements)
    named = {*change.moves, *map(written_name, specs)}
    if cuda_version and CONDA_CUDA_PIN not in named:
        specs.append(f"{CONDA_CUDA_PIN}={cuda_version}")  # left out of the request, it drifts to the newest
    options = ["--freeze-installed"] if frozen else []
    return ("install", *options, *target, *specs)


def _uv_words(change: PackageChange, environment: Environment, _cuda_version: str | None) -> Words:
    if change.action == "remove":
        words = ["uninstall"]
    elif change.action == "reinstall":
        words = ["install", "--no-deps", "--reinstall"]
    else:
        words = ["install", *(f"--reinstall-package={name}" for name in _unnamed_builds(change))]
    words += ["--python", environment.python]
    if change.index:
        words += ["--index", change.index]
    return ("pip", *words, *change.requirements)


def _pip_words(change: PackageChange, _environment: Environment, _cuda_version: str | None) -> Words:
    if change.action == "remove":
        words = ["uninstall", "--yes"]
    elif change.action == "reinstall":
        words = ["install", "--no-deps", "--force-reinstall"]
    elif _unnamed_builds(change):
        words = ["install", "--force-reinstall"]
    else:
        words = ["install"]
    if change.index:
        words += ["--index-url", change.index]
    return (*words, *change.requirements)


def _unnamed_builds(change: PackageChange) -> list[str]:
    """The packages whose wanted build only the index tells from the installed one, which would stay."""
    if not change.index:
        return []
    wanted = map(Dependency, change.requirements)
    return [each.name for each in wanted if each.name in change.moves and "+" not in each.specifier]


# Where nothing shows which one made an environment, the first that is on PATH is taken.
INSTALLERS = {
    spec.name: spec
    for spec in (
        InstallerSpec(
            "uv",
            "pip",
            "uv",
            _uv_words,
            venv_key="uv",
            no_cache="UV_NO_CACHE=1",
            source_build=("pip", "install", "--python", "{python}", "--reinstall", "--no-cache"),
        ),
        InstallerSpec(
            "pip",
            "pip",
            "pip",
            _pip_words,
            module="pip",
            python_option="--python",
            no_cache="PIP_NO_CACHE_DIR=1",
            source_build=("install", "--force-reinstall", "--no-cache-dir"),
        ),
        InstallerSpec("micromamba", "conda", "conda", conda_words),
        InstallerSpec("mamba", "conda", "conda", conda_words),
        InstallerSpec("conda", "conda", "conda", conda_words),
    )
}


def index_name(address: str) -> str:
    """Return pytorch-cu126 for https://download.pytorch.org/whl/cu126, as the tools' guides have it."""
    parts = urlsplit(address)
    site = (parts.hostname or "").split(".")[-2:-1]
    return re.sub(r"[^a-z0-9]+", "-", "-".join([*site, parts.path.rstrip("/").rpartition("/")[2]]).lower())
