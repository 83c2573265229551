"""Which installed packages have a file in rules/frameworks, and what each was built for.

Several packages can supply one module, as cupy-cuda12x and cupy-cuda13x do. They are its variants. The one
that counts lies in the first folder of sys.path that has the module, and has most of its files intact there.
"""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Sequence

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.files import groups_in_file, matching, read_text
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.frameworks import ChosenBinary, Framework
from cudadoctor.model.tables.frameworks import BinaryPerCuda, BuildMarker, FrameworkSpec, Load
from cudadoctor.model.values import Record, major_of, release, satisfies

DOCTOR = "cudadoctor"
_UNDER_PREFIX = "{prefix}/"


class InstalledFramework(Record, frozen=True):
    """A framework before its libraries are examined."""

    framework: Framework
    spec: FrameworkSpec
    distributions: tuple[Distribution, ...]  # its package, then the other variants that share its folder
    folder: str  # the entry of sys.path that holds its module
    prefix: str  # the environment's, with its links resolved
    companions: tuple[Distribution, ...] = ()
    gpu_binaries: tuple[str, ...] = ()  # where they are inferred; the main one first

    @property
    def own_packages(self) -> tuple[Distribution, ...]:
        """Its package and its companions, without the rival variants."""
        return (self.distributions[0], *self.companions)

    @property
    def all_packages(self) -> tuple[Distribution, ...]:
        return (*self.distributions, *self.companions)

    @property
    def starts_from(self) -> str | None:
        """The framework whose libraries are loaded before its own."""
        spec = self.spec
        if spec.extends:
            return spec.extends
        if spec.imports and spec.imports_unless:
            source = read_text(os.path.join(self.folder, spec.module, "__init__.py")) or ""
            if spec.imports_unless in source:
                return None
        return spec.imports

    def placed(self, pattern: str) -> tuple[str, str]:
        """The folder that a pattern of the spec is relative to, and the rest of it."""
        if pattern.startswith(_UNDER_PREFIX):
            return self.prefix, pattern.removeprefix(_UNDER_PREFIX)
        return self.folder, pattern

    def own_files(self, *patterns: str) -> list[str]:
        """The files that match the spec's patterns: those on disk, and those that are only recorded."""
        major = str(major_of(self.framework.cuda) or "*")
        files = []
        for template in patterns:
            folder, pattern = self.placed(template.replace("{major}", major))
            whole = os.path.join(folder.replace("[", "[[]"), pattern.replace("/", os.sep))
            paths = set(matching(folder, pattern))
            for owner in self.own_packages:
                paths.update(fnmatch.filter(owner.files, whole))
            files += sorted(paths)
        return files


def known_frameworks(context: DiscoveryContext) -> list[InstalledFramework]:
    installed = []
    for spec in context.tables.frameworks:
        if spec.unless and context.packages.named(spec.unless):
            continue
        variants = _variants_of(spec, context)
        if variants:
            installed.append(_with_build(_installed_framework(spec, variants, context)))
    return installed


def came_with_the_doctor(distribution: Distribution) -> bool:
    """Whether only cudadoctor requires it. Inside the patient, its dependencies are not the user's."""
    return distribution.package.required_by == (DOCTOR,)


def _variants_of(spec: FrameworkSpec, context: DiscoveryContext) -> list[Distribution]:
    pip_name = re.compile("|".join(spec.packages))
    variants = []
    for distribution in context.packages.all:
        if distribution.manager == "pip":
            is_variant = bool(pip_name.fullmatch(distribution.name))
        else:  # a conda package with no files of its own only names the real one
            is_variant = distribution.name in spec.conda and bool(
                distribution.files or distribution.dist_infos
            )
        if is_variant and not came_with_the_doctor(distribution):
            variants.append(distribution)
    return variants


def _installed_framework(
    spec: FrameworkSpec, variants: list[Distribution], context: DiscoveryContext
) -> InstalledFramework:
    patient, site_of = context.patient, context.packages.site_of
    folder = imported_from(spec.module, patient.environment) or site_of(variants[0])
    here = [variant for variant in variants if site_of(variant) == folder]
    winner = max(here or variants[:1], key=Distribution.share_on_disk)
    companions = []
    if spec.companions:
        companion_name = re.compile("|".join(spec.companions))
        companions = [other for other in context.packages.all if companion_name.fullmatch(other.name)]

    uses_ptx = not spec.ptx_when or patient.variables.get(spec.ptx_when, "0") not in ("", "0")
    framework = Framework(
        name=spec.name,
        package=replace(winner.package, requires=winner.requires),
        module=spec.module,
        backend="unknown",
        role=spec.role,
        carries_cuda=spec.carries_cuda,
        extends=spec.extends,
        variants=tuple(dict.fromkeys(variant.name for variant in (*variants, *companions))),
        compiler=spec.compiler,
        ptx_from=spec.ptx_from if uses_ptx else None,
        opens_unversioned_driver=spec.opens_unversioned_driver,
    )
    framework = with_displaced_copy(framework, variants, folder, context)
    rivals = [variant for variant in here if variant is not winner]
    prefix = os.path.realpath(patient.environment.prefix)
    return InstalledFramework(framework, spec, (winner, *rivals), folder, prefix, tuple(companions))


def with_displaced_copy(
    framework: Framework, variants: Sequence[Distribution], folder: str, context: DiscoveryContext
) -> Framework:
    """The framework with the environment's own copy noted, where one from outside is imported instead."""
    own_folders = context.patient.environment.site_packages
    inside = [variant for variant in variants if context.packages.site_of(variant) in own_folders]
    outside_entry = context.patient.outside_entry(folder)
    if inside and outside_entry:
        return replace(framework, displaces=inside[0].package, imported_through=outside_entry)
    return framework


def imported_from(module: str, environment: Environment) -> str | None:
    for folder in environment.sys_path:
        if os.path.isfile(os.path.join(folder, *module.split("."), "__init__.py")):
            return folder
    return None


def _with_build(installed: InstalledFramework) -> InstalledFramework:
    """The framework with its backend and CUDA version, from the first of the spec's markers that is seen."""
    framework = installed.framework
    for marker in installed.spec.build:
        seen = _read_marker(marker, installed) if satisfies(framework.version, marker.versions) else None
        if seen is None:
            continue
        evidence, version = seen[0], seen[1] or marker.version
        framework = replace(
            framework,
            backend=marker.backend,
            role=marker.role or framework.role,
            cuda=version if marker.backend == "cuda" else None,
            rocm=version if marker.backend == "rocm" else None,
            build_evidence=evidence or None,
        )
        break
    return replace(installed, framework=framework)


def _read_marker(marker: BuildMarker, installed: InstalledFramework) -> tuple[str, str | None] | None:
    """Where the marker was seen, and the version that it gives."""
    if marker.file:
        folder, pattern = installed.placed(marker.file)
        for path in matching(folder, pattern):
            groups = groups_in_file(path, marker.pattern or ".")
            if groups is not None:
                return os.path.relpath(path, folder), groups[-1] if groups else None
        return None
    if marker.conda_build:
        for distribution in installed.own_packages:
            if match := re.search(marker.conda_build, distribution.package.build):
                evidence = f"{distribution.package.label} {distribution.package.build}"
                return evidence, match[1] if match.groups() else None
        return None
    if marker.pattern:
        # Of plug-ins for two CUDA majors, the newer is used.
        for distribution in (*installed.distributions, *reversed(installed.companions)):
            if match := re.match(marker.pattern, distribution.name):
                return distribution.package.label, match[1] if match.groups() else None
        return None
    return "", None


def with_chosen_binaries(frameworks: list[InstalledFramework], patient: Patient) -> list[InstalledFramework]:
    cuda_of = {installed.framework.name: installed.framework.cuda for installed in frameworks}
    chosen = []
    for installed in frameworks:
        choice, parents_cuda = installed.spec.variant, cuda_of.get(installed.spec.extends or "")
        if choice and parents_cuda:
            chosen.append(_with_choice(installed, choice, parents_cuda, patient))
        else:
            chosen.append(installed)
    return chosen


def _with_choice(
    installed: InstalledFramework, choice: BinaryPerCuda, wanted: str, patient: Patient
) -> InstalledFramework:
    names = " ".join(map(os.path.basename, installed.own_files(choice.file.format(digits="*"))))
    available = sorted(map(_dotted, re.findall(r"\d{3}", names)), key=release)
    forced = patient.variables.get(choice.variable)
    if forced is not None:
        digits = forced
    elif satisfies(installed.framework.version, choice.nearest):
        digits = _nearest(wanted, available).replace(".", "")
    else:
        digits = wanted.replace(".", "")

    file = choice.file.format(digits=digits)
    exists = _dotted(digits) in available
    framework = replace(
        installed.framework,
        backend="cuda",
        cuda=_dotted(digits) if exists else None,
        choice=ChosenBinary(file, exists, tuple(available), None if forced is None else choice.variable),
        build_evidence=file,
    )
    files = (file,) if exists else ()
    spec = replace(installed.spec, loads=(*installed.spec.loads, Load(files=files)), code=files)
    return replace(installed, framework=framework, spec=spec)


def _nearest(wanted: str, available: Sequence[str]) -> str:
    """The add-on's pick in the wanted major: the newest that is not newer, else the oldest."""
    same_major = [version for version in available if major_of(version) == major_of(wanted)]
    not_newer = [version for version in same_major if release(version) <= release(wanted)]
    if not_newer:
        return not_newer[-1]
    return same_major[0] if same_major else wanted


def _dotted(digits: str) -> str:
    return f"{digits[:-1]}.{digits[-1:]}"
