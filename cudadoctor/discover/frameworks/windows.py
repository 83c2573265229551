"""What frameworks need on Windows alone: the Visual C++ runtime, and the ports of packages such as Triton."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.cpp_runtime import CppRuntimes
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import Requirement
from cudadoctor.model.facts.roles import packages_for
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import Severity, minor_series, satisfies


def with_windows_needs(
    facts: Facts, simulations: Sequence[LoadSimulation], context: DiscoveryContext
) -> Facts:
    runtimes = CppRuntimes(context)
    frameworks = [
        replace(
            framework,
            cpp_runtime=runtimes.of(framework, simulation),
            needs=tuple(need for need in framework.needs if not runtimes.is_part(need.name)),
            requirements=(*framework.requirements, *_ports_for(framework, facts, context.tables)),
            used_by=tuple(_users_of_port(framework, facts, context.tables)),
        )
        for framework, simulation in zip(facts.frameworks, simulations, strict=True)
    ]
    return replace(facts, frameworks=tuple(frameworks))


def _ports_for(framework: Framework, facts: Facts, tables: CudaTables) -> Iterator[Requirement]:
    """The port's release for this framework, whose metadata names only the original, and only on Linux."""
    for source in tables.sources:
        port = source.on_windows
        if not (port and source.framework == framework.name and framework.backend == "cuda"):
            continue
        installed, paired = facts.package(port.package), port.pairs.get(minor_series(framework.version) or "")
        is_asked_for = source.name in packages_for(facts.purposes)
        has_old_gpu = not all(
            satisfies(gpu.capability, port.gpus) for gpu in facts.driver.gpus if gpu.capability
        )
        if paired and (installed or is_asked_for) and not (installed and has_old_gpu):
            is_met = bool(installed and satisfies(installed.version, f"=={paired}"))
            severity: Severity = "error" if is_asked_for else "info"
            yield Requirement(port.package, f"=={paired}", installed, is_met, severity, port.reason)


def _users_of_port(framework: Framework, facts: Facts, tables: CudaTables) -> Iterator[str]:
    """No framework brings a port along, so a package that requires one means to use it."""
    source = tables.source_of(framework.package.name)
    if source and source.on_windows and source.on_windows.package == framework.package.name:
        for package in facts.packages:
            if package.name in framework.package.required_by or re.fullmatch(
                source.on_windows.users, package.name
            ):
                yield package.name
