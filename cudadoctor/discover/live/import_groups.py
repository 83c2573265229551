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
    """The packages of each process, the largest group first. Each starts with the package that leads it."""
    in_use = gpu_frameworks(facts)
    groups: dict[str, list[tuple[int, InstalledFramework]]] = defaultdict(list)
    for entry in installed:
        framework = entry.framework
        chain = _chain_to_leader(framework, facts, in_use)
        is_cpu_build = "cpu" in (framework.backend, chain[-1].backend)
        if framework.module and not is_cpu_build and (facts.gpu_meant or framework.name in in_use):
            groups[chain[-1].name].append((len(chain), entry))
    ordered = [[entry for _, entry in sorted(group, key=lambda pair: pair[0])] for group in groups.values()]
    return sorted(ordered, key=len, reverse=True)


def _chain_to_leader(framework: Framework, facts: Facts, in_use: set[str]) -> list[Framework]:
    """The package, then the one that it follows, and so on up to the leader. A framework follows nothing."""
    extended = {other.extends for other in facts.frameworks}
    chain = [framework]
    for last in chain:
        dependents = [] if last.name in in_use else dependents_of(last, facts)
        followed = [dependent for dependent in dependents if dependent and dependent.backend != "cpu"]
        following = [
            other for other in (*followed, facts.framework(last.extends)) if other and other not in chain
        ]
        if last.name not in extended:
            chain += following[:1]
    return chain
