"""The locked packages that would write the same files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

from cudadoctor.discover.locked.frameworks import variants_of
from cudadoctor.discover.locked.packages import LockedPackages
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import Overlap, Package
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import major_of


def locked_overlaps(
    frameworks: Sequence[Framework], packages: LockedPackages, tables: CudaTables
) -> Iterator[Overlap]:
    for framework in frameworks:
        spec = tables.framework(framework.name)
        for rival in variants_of(spec, packages) if spec else ():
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
