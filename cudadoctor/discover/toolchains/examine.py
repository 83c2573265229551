"""Examine each way of building that matters here: predict it from the files, and then try it."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.libraries.versions import VersionQuery
from cudadoctor.discover.loader.base import Loader
from cudadoctor.discover.probing import Prober
from cudadoctor.discover.toolchains import architectures, resources
from cudadoctor.discover.toolchains.compilers import Compilers
from cudadoctor.discover.toolchains.real_build import with_real_build
from cudadoctor.discover.toolchains.recipes import WantedBuild
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.toolchains import Toolchain
from cudadoctor.model.tables.toolchains import Recipe


def with_toolchains(
    wanted: Sequence[WantedBuild],
    facts: Facts,
    context: DiscoveryContext,
    loader: Loader,
    versions: VersionQuery,
    prober: Prober,
    pool: Executor,
) -> Facts:
    compilers = Compilers(facts, context, loader, versions, prober)

    def examined(build: WantedBuild) -> Toolchain:
        toolchain = compilers.predict(build)
        if build.recipe.jobs and toolchain.stakes != "info":
            toolchain = _with_settings(toolchain, build.recipe, facts, context)
        if build.recipe.probe and _is_worth_building(toolchain, facts):
            toolchain = with_real_build(toolchain, compilers.files_for(build, toolchain), context, prober)
        return toolchain

    toolchains = tuple(pool.map(examined, wanted))
    frameworks = facts.frameworks
    for toolchain in toolchains:
        if (
            toolchain.uses_nvcc
            and toolchain.stakes != "info"
            and (framework := facts.framework(toolchain.framework))
        ):
            builder = framework.extends or framework.name
            frameworks = tuple(
                _without_compilers(other) if other.name == builder else other for other in frameworks
            )
    return replace(facts, toolchains=toolchains, frameworks=frameworks)


def _is_worth_building(toolchain: Toolchain, facts: Facts) -> bool:
    framework = facts.framework(toolchain.framework)
    if facts.quick or not toolchain.nvcc or (framework and framework.examined == "import failed"):
        return False
    return toolchain.stakes != "info" or toolchain.looks_sound


def _with_settings(
    toolchain: Toolchain, recipe: Recipe, facts: Facts, context: DiscoveryContext
) -> Toolchain:
    processors, gigabytes = resources.processors(), resources.gigabytes()
    jobs = min(processors, int((gigabytes or 0) // context.tables.toolchains.gigabytes_per_job))
    settings = [f"{recipe.jobs}={max(1, jobs)}"]
    capabilities = architectures.capabilities_of(facts.driver.gpus, None)
    if recipe.architectures and capabilities:
        value = architectures.written_for(recipe.architectures, capabilities)
        settings.insert(0, f'{recipe.architectures}="{value}"')
    memory = f" and {gigabytes:.0f} GB of free memory" if gigabytes else ""
    noun = "processor" if processors == 1 else "processors"
    return replace(toolchain, settings=tuple(settings), resources=f"{processors} {noun}{memory}")


def _without_compilers(framework: Framework) -> Framework:
    """The framework less its optional needs of nvcc and gcc, which would repeat the toolchain's faults."""
    needs = [
        need for need in framework.needs if need.component not in ("nvcc", "cc") or need.stakes == "error"
    ]
    return replace(framework, needs=tuple(needs))
