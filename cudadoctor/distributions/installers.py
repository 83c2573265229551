"""The installers that cudadoctor knows: how each is recognised, and its command for a package change.

To add one, give it a row in INSTALLERS, and a module in `apply/installers/` that defines `BACKEND`.
The plan shows the command that a user would type. Once the index has told every move, that names them all.
The repair itself runs several commands to the same end, so as to resolve and download before it changes
anything.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from urllib.parse import urlsplit

from msgspec.structs import replace

from cudadoctor.distributions.requirements import Dependency, written_name
from cudadoctor.model.actions import PackageChange, VersionChange, Words
from cudadoctor.model.credentials import with_public_addresses
from cudadoctor.model.facts.environment import Environment, Installer
from cudadoctor.model.facts.packages import CONDA_CUDA_PIN, Manager, Package
from cudadoctor.model.values import Record, satisfies

_LABELLED = re.compile(r"==[\w.]+\+")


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
    change: PackageChange,
    environment: Environment,
    cuda_version: str | None = None,
    installed: Mapping[str, str] | None = None,
) -> Words | None:
    """The command that makes the change, given the `installed` versions. None where no installer is known."""
    installer = installer_for(change.manager, environment)
    if installer is None:
        return None
    words = INSTALLERS[installer.name].words(_spelt_out(change, installed or {}), environment, cuda_version)
    return (*installer.command, *map(with_public_addresses, words))


def wheels_by_address(change: PackageChange) -> dict[str, Dependency]:
    """The requirements that name one wheel, which no index is asked for."""
    return {each.name: each for each in map(Dependency, change.requirements) if each.wheel_version}


def makers_hosts(change: PackageChange) -> list[str]:
    """The hosts that it downloads from, apart from the user's own index or channels."""
    addresses = [change.index, *(wheel.address for wheel in wheels_by_address(change).values())]
    return sorted(set(filter(None, (urlsplit(address).hostname for address in addresses if address))))


def swaps_build(change: PackageChange, name: str, extras: object, specifier: str, installed: str) -> bool:
    """Whether another build of a package is wanted, though the installed one meets the requirement."""
    if change.action != "install" or name not in change.moves:
        return False
    chooses_build = bool(change.index) or ("+" in installed and not extras)
    return chooses_build and "+" not in specifier and satisfies(installed, specifier)


def _spelt_out(change: PackageChange, installed: Mapping[str, str]) -> PackageChange:
    """The change with requirements that leave an installer no room to do more, or less, than the plan."""
    if change.action == "reinstall" and change.manager == "pip":
        return replace(change, named=tuple(map(_that_very_build, change.named)))
    if change.action != "install":
        return change
    if change.resolved:
        files = wheels_by_address(change)
        pins = tuple(
            files[move.name].text if move.name in files else _pin(move)
            for move in change.resolved
            if move.new
        )
        return replace(change, named=pins, searches=())
    if change.manager == "conda":
        return change
    named = []
    for text in change.requirements:
        name = written_name(text)
        version = installed.get(name, "")
        if "+" in version:
            wanted = Dependency(text)
            if swaps_build(change, name, wanted.extras, wanted.specifier, version):
                text += f"{',' if wanted.specifier else ''}!={version}"
        named.append(text)
    # An add-on's release would bring the framework that it declares.
    moving = {*change.moves, *map(written_name, named)}
    beside = {search.beside: search.beside_version for search in change.searches if search.beside_version}
    equals = "===" if change.index else "=="
    named += [f"{name}{equals}{version}" for name, version in beside.items() if name not in moving]
    return replace(change, named=tuple(named), searches=())


def _that_very_build(pin: str) -> str:
    """`==2.5.1` would also take 2.5.1+cpu. NVIDIA's wheels have no such builds."""
    return pin if "+" in pin or pin.startswith("nvidia-") else re.sub("=+", "===", pin)


def _pin(move: VersionChange) -> str:
    new = move.new or ""
    if move.manager == "conda":
        return f"{move.name}={new.replace(' ', '=')}"
    is_met_by_old = (move.old or "").startswith(f"{new}+")
    return f"{move.name}{'===' if is_met_by_old else '=='}{new}"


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
    elif change.resolved:
        words = ["install", "--no-deps", *(f"--reinstall-package={name}" for name in _same_versions(change))]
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
    elif change.resolved:
        words = ["install", "--no-deps", *(["--force-reinstall"] if _same_versions(change) else [])]
    else:
        # A labelled build outranks the plain one. --force-reinstall would move every dependency too.
        words = ["install", *(["--upgrade"] if _unnamed_builds(change) else [])]
    if change.index:
        # Beside the user's index, which has the dependencies, pip can tell builds apart only by their labels.
        is_labelled = any(map(_LABELLED.search, change.requirements))
        adds_index = is_labelled and (
            change.resolved or change.index_lacks_some or not _unnamed_builds(change)
        )
        words += ["--extra-index-url" if adds_index else "--index-url", change.index]
    return (*words, *change.requirements)


def _same_versions(change: PackageChange) -> list[str]:
    """The packages that get another build under the very same version."""
    return [move.name for move in change.resolved or () if move.new and move.new == move.old]


def _unnamed_builds(change: PackageChange) -> list[str]:
    """The packages whose wanted build only the index tells from the installed one, which would stay."""
    if not change.index:
        return []
    wanted = map(Dependency, change.requirements)
    unlabelled = (each.name for each in wanted if not _LABELLED.search(each.specifier))
    return [name for name in unlabelled if name in change.moves]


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
