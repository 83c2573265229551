"""How needs bear on each other: within a library family, and between frameworks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.subjects.joined import Rival, Split
from cudadoctor.model.tables.cuda import CudaTables


def rival_of(need: NeededFile, others: list[Framework]) -> Rival | None:
    if need.found is None:
        return None
    for other in others:
        for theirs in other.needs:
            if theirs.name == need.name and theirs.found and theirs.found.size != need.found.size:
                return Rival(other, theirs.found)
    return None


def splits_of(needs: Iterable[NeededFile], tables: CudaTables) -> Iterator[Split]:
    families: dict[tuple[str, str], list[NeededFile]] = defaultdict(list)
    for need in needs:
        component = tables.components.get(need.component or "")
        if component and component.family and need.found and not need.other_major:
            interface = need.name.rpartition(".")[2]
            families[component.family, interface].append(need)
    for (title, _), members in families.items():
        own, *others = sorted(members, key=lambda need: need.displaced)
        for other in others:
            yield Split(title, own, other)
