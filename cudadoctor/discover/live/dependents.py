"""What a dependency's failed import does to the packages that the user installed.

Numba comes with many packages that never use a GPU, so its faults are notes. Where it cannot be imported at
all, the packages that need it are imported too, to see whether they fail in its files.
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.live.blame import TracebackAnalysis
from cudadoctor.discover.live.importer import Importer
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.distributions.modules import main_module
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import EDITABLE
from cudadoctor.model.facts.roles import gpu_frameworks
from cudadoctor.model.tables.frameworks import FrameworkSpec

_MOST_DEPENDENTS = 3


def with_broken_dependents(facts: Facts, importer: Importer, context: DiscoveryContext) -> Facts:
    in_use, frameworks = gpu_frameworks(facts), []
    for framework in facts.frameworks:
        if framework.examined == "import failed" and framework.name not in in_use:
            broken = tuple(_broken_by(framework, facts, importer, context))
            steps = (replace(framework.steps[0], breaks=broken), *framework.steps[1:])
            frameworks.append(replace(framework, steps=steps))
        else:
            frameworks.append(framework)
    return replace(facts, frameworks=tuple(frameworks))


def _broken_by(
    dependency: Framework, facts: Facts, importer: Importer, context: DiscoveryContext
) -> Iterator[str]:
    tracebacks = TracebackAnalysis(facts.frameworks, context)
    for distribution in _asked_for(dependency, facts, context)[:_MOST_DEPENDENTS]:
        if module := main_module(distribution, context.patient.environment.sys_path):
            client = _as_client(distribution, module, context)
            for result in importer.watch([client], context.patient.variables, use_gpu=False).values():
                if dependency.name in tracebacks.blame(client, result.raised, guess=False).through:
                    yield distribution.package.label


def _asked_for(dependency: Framework, facts: Facts, context: DiscoveryContext) -> list[Distribution]:
    """The packages that need it and that nothing needs, the nearest first, less those already imported."""
    imported = {name for framework in facts.frameworks for name in framework.variants}
    dependents = list(filter(None, map(context.packages.named, dependency.package.required_by)))
    for dependent in dependents:
        further = filter(None, map(context.packages.named, dependent.package.required_by))
        dependents += [other for other in further if other not in dependents]
    return [
        dependent
        for dependent in dependents
        if not dependent.package.required_by
        and dependent.name not in imported
        and dependent.package.irreplaceable != EDITABLE
    ]


def _as_client(distribution: Distribution, module: str, context: DiscoveryContext) -> InstalledFramework:
    name, site = distribution.name, context.packages.site_of(distribution)
    framework = Framework(name, distribution.package, module, "any", "client", known=False)
    spec = FrameworkSpec(name, "its files", module, ())
    return InstalledFramework(framework, spec, (distribution,), site, context.patient.environment.prefix)
