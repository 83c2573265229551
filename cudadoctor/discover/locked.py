"""Facts from a lock file, in place of an environment. Nothing is installed, started or fetched."""

from __future__ import annotations

import platform
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import combinations

from cudadoctor.discover.locked_builds import LockedBuild, LockedPackages, Sign
from cudadoctor.distributions.locks.records import PLATFORMS, Lock, Selection, Target, subdir_of
from cudadoctor.distributions.requirements import declared_on, known_bounds, written_name
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts import Facts, Gap
from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.gpu_code import Containers, GpuCode, Image
from cudadoctor.model.facts.host import Host
from cudadoctor.model.facts.packages import Overlap, Package, Requirement
from cudadoctor.model.options import Options
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.tables.frameworks import FrameworkSpec
from cudadoctor.model.values import major_of, minor_series, release, satisfies


def target_of(options: Options) -> Target:
    """The platform and Python to judge for: by default this machine's, or on a Mac the usual Linux."""
    own = subdir_of(sys.platform, platform.machine().lower().replace("amd64", "x86_64"))
    subdir = (options.platform or own or Target.subdir).strip().lower()
    if subdir not in PLATFORMS:
        raise DoctorError(f"--platform {subdir!r} is not one of {', '.join(PLATFORMS)}")
    python = options.python and options.python.strip()
    if python and not re.fullmatch(r"3\.\d{1,2}(\.\d{1,2})?", python):
        raise DoctorError(f"--python {python!r} is no version of Python: write 3.12")
    return Target(subdir, python)


def locked_facts(lock: Lock, selection: Selection, driver: Driver, tables: CudaTables) -> Facts:
    packages = LockedPackages(selection.packages, tables)
    frameworks = _frameworks(packages, lock.environment, driver, tables)
    unjudged = [name for name in lock.unpinned if _is_judged(name, tables)]
    gap = f"{', '.join(unjudged)} has no single version in this file; `cudadoctor resolve -r FILE` finds one"
    return Facts(
        environment=lock.environment,
        host=Host("Windows" if lock.environment.platform == "win32" else "Linux"),
        driver=driver,
        build=True,
        quick=True,
        packages=tuple(packages.all),
        frameworks=frameworks,
        overlaps=tuple(_overlaps(frameworks, packages, tables)),
        gaps=(Gap(gap),) if unjudged else (),
        lock=True,
    )


def _is_judged(name: str, tables: CudaTables) -> bool:
    return any(
        name in (*spec.conda, *spec.conda_metapackages) or re.fullmatch("|".join(spec.packages), name)
        for spec in tables.frameworks
    )


def _frameworks(
    packages: LockedPackages, environment: Environment, driver: Driver, tables: CudaTables
) -> tuple[Framework, ...]:
    known = []
    for spec in tables.frameworks:
        variants = _variants_of(spec, packages)
        if variants and not packages.named(spec.unless):
            companions = packages.matching(spec.companions)
            if variants[0].manager == "conda":
                # The second name is the metapackage, which has the dependencies.
                variants, companions = variants[:1], [*variants[1:], *companions]
            builds = [
                LockedBuild(spec, [variant, *companions], packages, environment, tables)
                for variant in variants
            ]
            build = max(builds, key=lambda build: _stakes(build.sign, driver, tables))
            known.append(_framework(build, [*variants, *companions]))
    return (*known, *_unlisted(known, packages, environment, tables))


def _stakes(sign: Sign, driver: Driver, tables: CudaTables) -> tuple[bool, bool, bool, int]:
    """The order in which to judge rival builds. Any may be installed last, so one that cannot run counts."""
    major = major_of(sign.version) or 0
    architectures = filter(None, (tables.architecture(gpu.capability) for gpu in driver.gpus))
    is_too_new = major > (major_of(driver.cuda) or major)
    lacks_a_gpu = bool(major) and not all(known.is_in_major(major) for known in architectures)
    return sign.backend == "cuda", is_too_new, lacks_a_gpu, major


def _variants_of(spec: FrameworkSpec, packages: LockedPackages) -> list[Package]:
    from_conda = packages.of_conda(spec.conda) or packages.of_conda(spec.conda_metapackages)
    return from_conda or [package for package in packages.matching(spec.packages) if package.manager == "pip"]


def _framework(build: LockedBuild, variants: Sequence[Package], *, known: bool = True) -> Framework:
    spec, (package, *companions), sign = build.spec, build.own, build.sign
    images = tuple(map(Image, build.architectures)) if sign.backend == "cuda" else ()
    bounds: list[Requirement] = []
    if "*" not in package.version:
        bounds += known_bounds(spec, package.version, companions, build.packages.exactly)
        bounds += _pairing(spec, package, build.packages)
        broken = {bound.name for bound in bounds if not bound.met}
        bounds += [pin for pin in _broken_pins(build) if pin.name not in broken]
    return Framework(
        name=spec.name,
        package=package,
        module=spec.module,
        backend=sign.backend,
        role=sign.role or spec.role,
        known=known,
        cuda=sign.version if sign.backend == "cuda" else None,
        rocm=sign.version if sign.backend == "rocm" else None,
        build_evidence=sign.evidence,
        extends=spec.extends,
        variants=tuple(variant.name for variant in variants),
        code=(GpuCode("this build", (Containers(1, images),)),) if images else (),
        requirements=tuple(bounds),
        carries_cuda=spec.carries_cuda,
    )


def _broken_pins(build: LockedBuild) -> Iterator[Requirement]:
    """The requirements in the package's metadata that another pin of the file contradicts."""
    package, packages, tables = build.own[0], build.packages, build.tables
    if not (build.is_from_pypi or (build.label and build.sign.backend == "cuda")):
        return  # a CPU or vendor's build has other requirements
    names = list(map(written_name, package.requires))
    for pin in declared_on(package.requires, names, build.environment):
        other = packages.exactly(pin.name)
        if other is None or other.manager != "pip" or satisfies(other.version, pin.specifier):
            continue
        if tables.is_infrastructure(pin.name) and not build.is_from_pypi:
            continue
        if not packages.entries[other].is_solved:
            reason = f"{package.label} declares that, so no installer resolves these pins"
            yield Requirement(pin.name, pin.specifier, other, False, "error", reason)
        elif re.fullmatch(tables.gpu_packages.pins, pin.name):
            reason = f"{package.label} declares that, and the lock overrides it"
            yield Requirement(pin.name, pin.specifier, other, False, "warning", reason)


def _pairing(spec: FrameworkSpec, addon: Package, packages: LockedPackages) -> Iterator[Requirement]:
    """An unmet requirement, where the add-on's release is the one for another series of its framework."""
    parent = packages.named(spec.extends)
    series = minor_series(parent.version) if parent and parent.manager == addon.manager == "pip" else None
    if parent is None or series not in spec.pairs:
        return
    own = release(addon.version)[:2]
    for other, paired in reversed(spec.pairs.items()):
        if paired != spec.pairs[series] and not satisfies(addon.version, f"=={spec.pairs[series]}"):
            is_later = release(other) > release(series)
            if own >= release(paired)[:2] if is_later else own <= release(paired)[:2]:
                first = next(candidate for candidate in spec.pairs if spec.pairs[candidate] == paired)
                bounds = f">={first}" if is_later else f"<{series}"
                reason = f"{addon.name} {spec.pairs[series]} is the release for {parent.name} {series}"
                yield Requirement(parent.name, bounds, parent, False, "error", reason)
                return


def _unlisted(
    known: Sequence[Framework], packages: LockedPackages, environment: Environment, tables: CudaTables
) -> Iterator[Framework]:
    """The packages with no spec whose name tells a CUDA major, and that nothing else has brought."""
    taken = {name for framework in known for name in framework.variants}
    pattern = tables.build_names.packages["cuda"]
    named = [
        package for package in packages.all if re.search(pattern, package.name) and package.name not in taken
    ]
    # With no dependencies in the file, one of these may be only a part of a known framework.
    for package in named if packages.has_edges or not known else ():
        if not package.required_by and not tables.is_infrastructure(package.name):
            spec = FrameworkSpec(package.name, "", "", (package.name,))
            yield _framework(
                LockedBuild(spec, [package], packages, environment, tables), [package], known=False
            )


def _overlaps(
    frameworks: Sequence[Framework], packages: LockedPackages, tables: CudaTables
) -> Iterator[Overlap]:
    for framework in frameworks:
        spec = tables.framework(framework.name)
        for rival in _variants_of(spec, packages) if spec else ():
            if rival != framework.package and rival.manager == "pip":
                folder = (f"{framework.module}/",)
                yield Overlap(framework.package, rival, folder, 1, False, (framework.name,))
    yield from _shared_folders(frameworks, packages, tables)


def _shared_folders(
    frameworks: Sequence[Framework], packages: LockedPackages, tables: CudaTables
) -> Iterator[Overlap]:
    def users(wheel: Package, major: int) -> tuple[str, ...]:
        return tuple(
            framework.name
            for framework in frameworks
            if major_of(framework.cuda) == major
            and framework.role != "incidental"
            and not framework.carries_cuda
            and wheel in packages.needed_by(filter(None, map(packages.named, framework.variants)))
        )

    seen = set()
    for component in tables.components.values():
        for (old_major, old), (new_major, new) in combinations(sorted(component.releases.items()), 2):
            older, newer = packages.named(old.wheel), packages.named(new.wheel)
            if (
                not (older and newer)
                or (old.folder, old.file) != (new.folder, new.file)
                or (older, newer) in seen
            ):
                continue
            seen.add((older, newer))
            files = (f"{old.folder}/{old.file}",)
            of_older, of_newer = users(older, old_major), users(newer, new_major)
            if of_older:
                # Where both are needed, one is overwritten in whichever order they are installed.
                yield Overlap(older, newer, files, 1, bool(of_newer), of_older, of_newer)
            elif of_newer:
                yield Overlap(newer, older, files, 1, False, of_newer)
