"""Which packages a full check imports, and which of them share a process.

An add-on follows its framework, and a mere dependency follows the package that requires it, as they would in
the user's program. So what they all import is paid for once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.roles import dependents_of, gpu_frameworks


def import_groups(installed: Sequence[InstalledFramework], facts: Facts) -> list[list[InstalledFramework]]:
    """Each group starts with the package that leads it. The largest group comes first."""
    in_use = gpu_frameworks(facts)
    groups: dict[str, list[tuple[int, InstalledFramework]]] = defaultdict(list)
    for one in installed:
        framework = one.framework
        chain = _chain(framework, facts, in_use)
        is_cpu_build = "cpu" in (framework.backend, chain[-1].backend)
        if framework.module and not is_cpu_build and (facts.gpu_meant or framework.name in in_use):
            groups[chain[-1].name].append((len(chain), one))
    ordered = [[one for _, one in sorted(group, key=lambda pair: pair[0])] for group in groups.values()]
    return sorted(ordered, key=len, reverse=True)


def _chain(framework: Framework, facts: Facts, in_use: set[str]) -> list[Framework]:
    """It, then the package that it follows, and so on up to the leader. A framework follows nothing."""
    extended = {one.extends for one in facts.frameworks}
    chain = [framework]
    for last in chain:
        dependents = [] if last.name in in_use else dependents_of(last, facts)
        followed = [one for one in dependents if one and one.backend != "cpu"]
        following = [one for one in (*followed, facts.framework(last.extends)) if one and one not in chain]
        if last.name not in extended:
            chain += following[:1]
    return chain
