"""Facts from what pasted text shows, by way of a lock file's. What it does not show stays unknown."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.discover.host.target import numbered_driver, parse_gpu
from cudadoctor.discover.locked import locked_facts
from cudadoctor.distributions.locks.records import Lock, Locked, Selection
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.driver import Driver, Gpu
from cudadoctor.model.facts.environment import Environment, Installer
from cudadoctor.model.facts.frameworks import Backend, Framework
from cudadoctor.model.facts.gpu_code import Containers, GpuCode, Image
from cudadoctor.model.facts.host import Host
from cudadoctor.model.facts.packages import FROM_A_FILE, Package, Requirement
from cudadoctor.model.pasted import PLACE, PastedTables, Shown, Statement, dotted_cuda
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import minor_series, parse_version, release, satisfies

_USUAL_PYTHON = "3.12"  # only to choose a repair's release, where the text shows none
_WHOLE_LIST = 15  # rows; a shorter list was typed, or filtered
_MOST_PACKAGES = 1000
_CHANNELS = ("pytorch", "nvidia", "conda-forge")  # no other name of the text's may reach a command
_CUT_NAME = re.compile(r"(?<=[RG]TX )(\d{2,3}) ?\.\.\.$")


def platform_of(shown: Shown) -> str:
    return "win32" if shown.value("system") == "Windows" else "linux"


def gpu_of(statement: Statement, tables: CudaTables) -> Gpu | None:
    """The card that it names, with its capability where the name or the line tells that."""
    values = statement.values
    if digits := re.sub(r"\D", "", values.get("capability", "")):
        return Gpu(0, values.get("gpu", f"sm_{digits}"), f"{digits[:-1]}.{digits[-1]}")
    if "gpu" not in values:
        return None
    # nvidia-smi cuts a long name short. A GeForce's first digits tell its generation; other stubs mislead.
    name = _CUT_NAME.sub(lambda cut: cut[1] + "60"[len(cut[1]) - 2 :], values["gpu"])
    try:
        return replace(parse_gpu(re.sub(r"\w*\.\.\.$", "", name), 0, tables), name=values["gpu"])
    except DoctorError:
        return Gpu(0, values["gpu"])


def driver_of(shown: Shown, tables: CudaTables, pasted: PastedTables) -> Driver:
    version, cuda = shown.value("driver"), dotted_cuda(shown.value("driver_cuda"))
    driver = numbered_driver(version, tables) if version else Driver()
    reached = [old for branch, old in pasted.old_drivers.items() if version and branch <= release(version)[0]]
    cuda = cuda or driver.cuda or (reached[-1] if driver.cuda_below and reached else None)
    if cuda and release(cuda) < release(tables.releases[0].cuda):
        major, minor = release(cuda)
        return Driver(
            version=version, cuda=cuda, cuda_below=f"{major}.{minor + 1}", gpus=_gpus(shown, tables)
        )
    below = None if cuda else driver.cuda_below
    return Driver(version=version, cuda=cuda, cuda_below=below, gpus=_gpus(shown, tables))


def _gpus(shown: Shown, tables: CudaTables) -> tuple[Gpu, ...]:
    """One card of each kind, the newest first: what a program took, else saw, else the prose names."""

    def kinds(statements: Iterable[Statement]) -> list[Gpu]:
        gpus = filter(None, (gpu_of(one, tables) for one in statements))
        by_capability = {gpu.capability: gpu for gpu in reversed(list(gpus))}
        return sorted(by_capability.values(), key=lambda gpu: release(gpu.capability), reverse=True)

    reported = kinds(shown.all("in_use") or (one for one in shown.statements if not one.loose))
    typed = [gpu for gpu in kinds(one for one in shown.statements if one.loose) if gpu.capability]
    gpus = [gpu for gpu in reported if gpu.capability] or (typed if len(typed) == 1 else reported)
    if (other := shown.all("other_gpu")) and not (gpus or typed or shown.all("driver")):
        return (Gpu(0, other[0].values["other_gpu"], gfx="AMD"),)
    return tuple(replace(gpu, index=index) for index, gpu in enumerate(gpus))


def pasted_facts(shown: Shown, driver: Driver, tables: CudaTables, pasted: PastedTables) -> Facts:
    entries = _entries(shown)
    environment = _environment(shown, entries)
    facts = locked_facts(Lock(environment, ()), Selection("", tuple(entries)), driver, tables)
    frameworks: dict[str, Framework] = {}
    for framework in sorted(facts.frameworks, key=lambda framework: bool(framework.extends)):
        framework = _with_shown_build(framework, frameworks.get(framework.extends or ""), shown, tables)
        frameworks[framework.name] = _with_shown_requirements(framework)
    frameworks |= {addon.name: addon for addon in _built_for_another_torch(facts, pasted)}
    host = Host(shown.value("system") or "Linux", jetson=bool(shown.all("jetson")))
    return replace(facts, host=host, frameworks=tuple(frameworks.values()))


def _built_for_another_torch(facts: Facts, pasted: PastedTables) -> Iterator[Framework]:
    torch = facts.package("torch")
    for package in facts.packages if torch and _is_release(torch.version) else ():
        label = re.search(pasted.torch_in_label, package.version)
        series = label and ".".join(filter(None, label.groups()[1:]))
        if torch and series and series != minor_series(torch.version):
            unmet = Requirement(
                "torch", f"=={series}.*", torch, False, "error", "its version's label says so"
            )
            package = replace(package, irreplaceable=FROM_A_FILE)
            module = package.name.replace("-", "_")
            yield Framework(package.name, package, module, "unknown", extends="torch", requirements=(unmet,))


def with_likely_addons(facts: Facts, shown: Shown, tables: CudaTables, pasted: PastedTables) -> Facts:
    """Return the facts to plan from. A banner leaves out the add-ons, which move with their framework."""
    listed = {one.values["name"] for one in shown.all("version") if one.values["origin"] in ("pip", "conda")}
    addons = []
    for spec in filter(None, map(tables.framework, pasted.usual_addons)):
        parent = facts.framework(spec.extends)
        if parent and not (facts.framework(spec.name) or parent.package.name in listed):
            series = spec.pairs.get(minor_series(parent.version) or "", "0.0.*")
            package = Package(spec.name, series.replace("*", "0"), "pip", PLACE)
            addons.append(Framework(spec.name, package, spec.module, parent.backend, extends=spec.extends))
    return replace(facts, frameworks=(*facts.frameworks, *addons))


def _environment(shown: Shown, entries: Sequence[Locked]) -> Environment:
    """Its commands hold nothing of the text's but the names that the forms spell out."""
    platform, folder = platform_of(shown), (shown.value("folder") or "").lower()
    if folder.startswith("python_embed"):
        python = f".\\{folder}\\python.exe"
    elif folder:
        python = f".\\{folder}\\Scripts\\python.exe" if platform == "win32" else f"./{folder}/bin/python"
    else:
        python = "python"
    channels = {one.values["channel"] for one in shown.all("channel")}
    return Environment(
        prefix=PLACE,
        python=python,
        python_version=shown.value("python") or _USUAL_PYTHON,
        kind="conda" if any(entry.manager == "conda" for entry in entries) else "venv",
        chosen_by="--from",
        platform=platform,
        machine=shown.value("machine") or "x86_64",
        site_packages=(PLACE,),
        pip=Installer("uv", ("uv",))
        if "uv" in _installers(shown)
        else Installer("pip", (python, "-m", "pip")),
        conda=Installer("conda", ("conda",)),
        channels=tuple(channel for channel in _CHANNELS if channel in channels),
    )


def _installers(shown: Shown) -> set[str]:
    return {one.values["installer"] for one in shown.all("installer")}


def _entries(shown: Shown) -> list[Locked]:
    by_name: dict[str, list[Statement]] = {}
    for statement in shown.statements:
        if "version" in statement.values:
            by_name.setdefault(statement.values["name"], []).append(statement)
    of_conda = {name: one for name, same in by_name.items() for one in same if "build" in one.values}
    of_pip = {name: _fullest(same) for name, same in by_name.items()}
    if pytorch := of_conda.get("pytorch"):
        # collect_env lists the active conda environment, which need not be the one that ran it.
        torch = of_pip.get("torch")
        if torch is None or torch.loose or _is_same_release(torch, pytorch):
            of_pip.pop("torch", None)
        else:
            of_conda = {}
    for name, listed in list(of_conda.items()):
        if (other := of_pip.get(name)) and not other.loose and not _is_same_release(other, listed):
            del of_conda[name]
    # CuPy's report names its module, and its CUDA tells the wheel.
    if (cupy := of_pip.get("cupy")) and cupy.values["origin"] == "import":
        del of_pip["cupy"]
        if (cuda := shown.value("cupy_cuda")) and not any(
            name.startswith("cupy") for name in of_pip | of_conda
        ):
            of_pip[f"cupy-cuda{cuda[:2]}x"] = cupy
    entries = []
    for name, one in (of_pip | of_conda).items():
        if one:
            build, version = one.values.get("build", ""), one.values["version"]
            entries.append(Locked(name, version, PLACE, one.line, "conda" if build else "pip", build))
    return entries[:_MOST_PACKAGES]


def _fullest(statements: Sequence[Statement]) -> Statement | None:
    """The one that tells most of a package's version, unless they disagree. conda's rows are left aside."""
    others = [one for one in statements if "build" not in one.values]
    whole = [one for one in others if _has_patch(one.values["version"])] or others
    counted = [one for one in whole if not one.loose] or whole
    versions = {one.values["version"] for one in counted}
    if len({version.partition("+")[0] for version in versions}) != 1 or sum("+" in v for v in versions) > 1:
        return None
    return max(counted, key=lambda one: len(one.values["version"]))


def _is_same_release(of_pip: Statement, of_conda: Statement) -> bool:
    """conda's builds have no label, but their own metadata may say 0.15.2a0 for 0.15.2."""
    version = of_pip.values["version"]
    return not re.search(r"\+(cpu|cu\d|rocm)", version) and release(version) == release(
        of_conda.values["version"]
    )


def _with_shown_build(
    framework: Framework, parent: Framework | None, shown: Shown, tables: CudaTables
) -> Framework:
    """Return it with the build that the text states, and without one that only PyPI's release would have."""
    spec = tables.framework(framework.name)
    is_plain = framework.package.manager == "pip" and "+" not in framework.version
    is_told_by_name = framework.package.name != framework.name or not framework.known
    if (
        is_plain
        and not is_told_by_name
        and framework.backend != "any"
        and not _is_from_pypi(framework, shown, tables)
    ):
        framework = _built_for(framework, "unknown")
    if parent and parent.backend == "cpu" and spec and spec.pairs and framework.backend == "unknown":
        return _built_for(framework, "cpu")  # so that it moves to the same index
    if framework.name != "torch":
        return framework

    label = re.search(r"\+cu(\d{2,3})$", framework.version)
    cuda = dotted_cuda(label[1] if label else shown.value("torch_cuda"))
    works = shown.value("available") == "yes"
    if cuda and cuda.lower() != "none":
        framework = _built_for(
            framework, "cuda", cuda, framework.package.label if label else "torch.version.cuda"
        )
    elif cuda and is_plain and not works and framework.backend != "rocm":
        framework = _built_for(framework, "cpu", None, "torch.version.cuda is None")
    elif framework.backend == "cpu" and is_plain and works:
        framework = _built_for(framework, "unknown")
    numbers = tuple(map(int, re.findall(r"\d+", shown.value("architectures") or "")))
    images = tuple(map(Image, numbers or sorted(set(_architectures(framework, shown, tables)))))
    code = (GpuCode("this build", (Containers(1, images),)),)
    return replace(framework, code=code) if images and framework.backend == "cuda" else framework


def _built_for(
    framework: Framework, backend: Backend, cuda: str | None = None, evidence: str | None = None
) -> Framework:
    return replace(framework, backend=backend, cuda=cuda, build_evidence=evidence, code=())


def _is_from_pypi(framework: Framework, shown: Shown, tables: CudaTables) -> bool:
    """Whether pip itself lists it, on a known platform. It shows conda's builds without a label too."""
    rows = [one.values["name"] for one in shown.all("version") if one.values["origin"] == "pip"]
    installers, system = _installers(shown), shown.value("system")
    if not shown.all("system") and len(release(shown.value("driver"))) == 3:
        system = "Linux"  # a driver for Windows has two numbers
    if system == "Windows" and any(one.values.get("system") == "Linux" for one in shown.statements):
        return False  # people name their desktop, and run in WSL or a container
    is_whole = len(rows) >= _WHOLE_LIST
    if framework.package.name not in rows or "conda" in installers or not (installers or is_whole):
        # No build of these releases has CUDA, wherever it came from.
        return framework.name == "tensorflow" and system == "Windows"
    if framework.backend == "cpu" and not framework.build_evidence:
        return is_whole and rows[-1] != framework.package.name  # its plug-in may be left out, or cut off
    if system == "Linux" and framework.name == "torch":
        if is_whole:
            return any(name.startswith("nvidia-cudnn") for name in rows)
        # A filter may have dropped NVIDIA's wheels, and conda-forge builds the same release for another CUDA.
        has_wheels = any(tables.wheel_major(name) for name in rows if name.startswith("nvidia-"))
        fails = bool(shown.all("error")) or shown.value("available") == "no"
        return has_wheels or fails or "uv" in installers or bool(shown.value("folder"))
    return system in ("Linux", "Windows")


def _architectures(framework: Framework, shown: Shown, tables: CudaTables) -> Iterator[int]:
    """Yield those of every published build of this release and CUDA, since PyPI's reports a label too."""
    spec, version = tables.framework(framework.name), framework.version.partition("+")
    is_published = re.fullmatch(r"(cu\d+)?", version[2]) and "a0" not in version[0]
    if spec and is_published and framework.package.manager == "pip" and not shown.value("machine"):
        for row in spec.builds:
            is_that_build = minor_series(row.cuda) == framework.cuda and satisfies(version[0], row.available)
            if is_that_build and row.manager == "pip" and "x86_64" in row.machines:
                yield from row.architectures


def _with_shown_requirements(framework: Framework) -> Framework:
    """Keep those on packages that the text shows. Nightly and vendors' builds follow no table of releases."""
    kept = []
    for requirement in framework.requirements if _is_release(framework.version) else ():
        if requirement.installed and _is_release(requirement.installed.version):
            is_of_a_lock = "lock" in (requirement.reason or "").split()
            kept.append(replace(requirement, reason=None) if is_of_a_lock else requirement)
    return replace(framework, requirements=tuple(kept))


def _is_release(text: str) -> bool:
    version = parse_version(text)
    return bool(version and not version.is_prerelease and _has_patch(text))


def _has_patch(version: str) -> bool:
    """People write 2.4 for 2.4.1, which no pin can be held against."""
    return version.count(".") > 1
