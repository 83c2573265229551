"""The frameworks among the packages of a lock."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from cudadoctor.discover.locked.builds import LockedBuild
from cudadoctor.discover.locked.packages import LockedPackages
from cudadoctor.distributions.known_bounds import known_bounds
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.gpu_code import Containers, GpuCode, Image
from cudadoctor.model.facts.packages import Package, Requirement
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.tables.frameworks import FrameworkSpec
from cudadoctor.model.values import minor_series, release, satisfies


def locked_frameworks(
    packages: LockedPackages, environment: Environment, tables: CudaTables
) -> tuple[Framework, ...]:
    known = []
    for spec in tables.frameworks:
        variants = variants_of(spec, packages)
        if variants and not packages.named(spec.unless):
            companions = packages.matching(spec.companions)
            if (
                variants[0].manager == "conda"
            ):  # the second name is the metapackage, which has the dependencies
                variants, companions = variants[:1], [*variants[1:], *companions]
            builds = [
                LockedBuild(spec, [variant, *companions], packages, environment, tables)
                for variant in variants
            ]
            build = max(builds, key=lambda build: build.sign.backend == "cuda")
            known.append(_framework(build, [*variants, *companions]))
    return (*known, *_unlisted(known, packages, environment, tables))


def variants_of(spec: FrameworkSpec, packages: LockedPackages) -> list[Package]:
    from_conda = [
        package for package in map(packages.named, spec.conda) if package and package.manager == "conda"
    ]
    return from_conda or [package for package in packages.matching(spec.packages) if package.manager == "pip"]


def _framework(build: LockedBuild, variants: Sequence[Package], *, known: bool = True) -> Framework:
    spec, (package, *companions), sign = build.spec, build.own, build.sign
    images = tuple(map(Image, build.architectures)) if sign.backend == "cuda" else ()
    bounds = known_bounds(spec, package.version, companions, build.packages.named)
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
        requirements=(*bounds, *_pairing(spec, package, build.packages)),
        carries_cuda=spec.carries_cuda,
    )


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
