"""How needs bear on each other: within a library family, and between frameworks."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.subjects import Rival, Split
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import release


def rival_of(need: NeededFile, others: list[Framework]) -> Rival | None:
    for other in others:
        for theirs in (their.found for their in other.needs if their.name == need.name):
            if theirs and need.found and theirs.size != need.found.size:
                return Rival(other, theirs)
    return None


def splits_of(needs: Iterable[NeededFile], tables: CudaTables) -> Iterator[Split]:
    families: dict[tuple[str, str], list[NeededFile]] = defaultdict(list)
    for need in needs:
        component = tables.components.get(need.component or "")
        if component and component.family and need.found and need.fits:
            families[component.family, need.name.rpartition(".")[2]].append(need)
    for (title, _), members in families.items():
        own, *others = sorted(members, key=lambda need: need.displaced)
        yield from (Split(title, own, other, _same_release(own, other)) for other in others)


def _same_release(own: NeededFile, other: NeededFile) -> bool:
    assert own.found and other.found
    if os.path.dirname(own.found.path) == os.path.dirname(other.found.path):
        return True
    versions = {release(need.found.version)[:3] for need in (own, other) if need.found}
    return len(versions) == 1 if all(versions) else not other.displaced
