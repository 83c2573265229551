"""One examination, with the slow parts side by side.

1. Find the environment and its variables, which workers.py has started.
2. Ask the driver, in the background.
3. Read the installed packages, and pick out the frameworks.
4. Simulate each framework's loading, and watch its real import, all in the background.
5. Look for damaged, overwritten and hidden files, which needs to know what the frameworks load.
6. Examine the compilers, where --for or an installed package needs them.

A new kind of fact gets a field in model/facts, a module that finds it, and a call here.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace

from cudadoctor.binaries.reader import BinaryReader, binary_reader
from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.environment.applications import program_in
from cudadoctor.discover.environment.install_runs import find_install_runs
from cudadoctor.discover.environment.installed import InstalledPackages
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.frameworks.conflicts import disputed_files, find_hidden, find_overlaps
from cudadoctor.discover.frameworks.damage import find_damage
from cudadoctor.discover.frameworks.inferred import unlisted_frameworks, with_inferred_binaries
from cudadoctor.discover.frameworks.known import InstalledFramework, known_frameworks, with_chosen_binaries
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.frameworks.opened_names import with_others_preloads, with_unversioned_openers
from cudadoctor.discover.frameworks.other_builds import with_other_builds
from cudadoctor.discover.frameworks.simulator import Simulator
from cudadoctor.discover.host.driver import query_driver, target_driver
from cudadoctor.discover.host.limits import with_refused_mappings
from cudadoctor.discover.host.machine import find_host
from cudadoctor.discover.host.target import declared_driver
from cudadoctor.discover.libraries.copies import Copies, find_toolkits
from cudadoctor.discover.libraries.versions import VersionQuery
from cudadoctor.discover.loader.base import Loader, find_same_entries
from cudadoctor.discover.loader.glibc import GlibcLoader
from cudadoctor.discover.probing import Prober
from cudadoctor.discover.toolchains.recipes import wanted_builds
from cudadoctor.discover.workers import Progress, Workers, open_workers
from cudadoctor.distributions.requirements import load_parser
from cudadoctor.model.facts import Facts, Gap
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.facts.roles import frameworks_named, purposes_named
from cudadoctor.model.options import Options
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import Record


class Examination(Record, frozen=True):
    """A finished examination, with the means to ask further questions. Those start processes."""

    facts: Facts
    context: DiscoveryContext
    simulations: tuple[LoadSimulation, ...]  # one for each of the facts' frameworks
    prober: Prober
    loader: Loader
    versions: VersionQuery


@contextlib.contextmanager
def discovery_session(
    options: Options,
    tables: CudaTables,
    progress: Progress,
    *,
    live_tests: bool = True,
    shell: Mapping[str, str] = os.environ,
) -> Iterator[Examination]:
    """Yield an examination that takes further questions. Whatever they start ends with the context."""
    with open_workers(options, shell) as workers:
        yield examine(workers, options, tables, progress, live_tests=live_tests)


def examine(
    workers: Workers,
    options: Options,
    tables: CudaTables,
    progress: Progress,
    *,
    live_tests: bool = True,
    meanwhile: Callable[[], object] = lambda: None,
) -> Examination:
    """Return the facts, and the means to ask more. `meanwhile` is run when there is little to do but wait."""
    prober, pool = workers.prober, workers.pool
    target = declared_driver(options.driver, options.gpu, tables)
    build = bool(options.build or options.driver or options.gpu)
    live_tests = live_tests and not options.quick
    progress("reading the environment")
    pool.submit(load_parser)
    tables.compile_patterns()
    patient = workers.patient.result()
    binaries = binary_reader(patient.environment.platform)
    loader = _loader_for(patient, binaries, prober)
    if build:
        driver = pool.submit(target_driver, target, patient, tables, loader)
    else:
        driver = pool.submit(query_driver, patient, tables.host.driver, loader, prober)

    packages = InstalledPackages(patient.environment, tables)
    toolkits = find_toolkits(patient, tables.toolkits)
    path_folders = [place.folder for place in loader.places(None) if place.variable]
    copies = Copies(tables, packages, binaries, toolkits, path_folders)
    context = DiscoveryContext(tables, patient, binaries, packages, copies)
    versions = VersionQuery(
        patient, copies, prober, quick=options.quick, driver_started=lambda: driver.result().started
    )
    simulator = Simulator(context, loader, versions, pool)
    installed = _simulated_frameworks(simulator, options, context, live_tests=live_tests)
    pool.submit(meanwhile)
    frameworks = tuple(found.framework for found in installed)
    check_for = frameworks_named(options.check_for, frameworks)

    progress("asking the driver")
    facts = Facts(
        environment=patient.environment,
        host=find_host(patient.variables, patient.environment.site_packages, tables.host),
        driver=driver.result(),
        build=build,
        quick=not live_tests,
        variables={k: v for k, v in patient.variables.items() if tables.is_recorded_variable(k)},
        packages=tuple(distribution.package for distribution in packages.all),
        toolkits=toolkits,
        frameworks=frameworks,
        check_for=check_for,
        purposes=purposes_named(options.check_for),
        same_entries=tuple(find_same_entries(patient, loader)),
        gaps=tuple(map(Gap, (*patient.gaps, *_unreadable_folders(patient)))),
    )
    if frameworks and not facts.host.build_step:
        facts = replace(facts, install_runs=find_install_runs(packages.all, patient.environment))
    disputed = disputed_files(frameworks, context)
    if live_tests:
        from cudadoctor.discover.live.runner import LiveTests

        facts = LiveTests(installed, facts, context, prober, pool).finish(simulator, progress)
    else:
        progress("tracing the libraries that each package loads")
        predicted = tuple(simulator.prediction(framework.name) or framework for framework in frameworks)
        facts = replace(facts, frameworks=predicted)

    facts = replace(
        facts,
        damage=tuple(find_damage(installed, facts.frameworks, context)),
        overlaps=tuple(find_overlaps(disputed, installed, facts.frameworks, context)),
        hidden=find_hidden(installed, facts.frameworks, context),
        gaps=(*facts.gaps, Gap(loader.hazard)) if loader.hazard else facts.gaps,
    )
    facts = with_others_preloads(installed, with_unversioned_openers(installed, facts, context), context)
    facts = with_refused_mappings(with_other_builds(installed, facts, context), tables.host)
    # A project's lock says what belongs in its environment.
    if not facts.environment.project and (facts.environment.application or program_in(os.curdir).signs):
        from cudadoctor.discover.frameworks.listed import with_listed_requirements

        facts = with_listed_requirements(facts, context)
    finished = tuple(simulator.simulation(framework.name) for framework in frameworks)
    if patient.environment.platform == "win32":
        from cudadoctor.discover.frameworks.windows import with_windows_needs

        facts = with_windows_needs(facts, finished, context)
    if wanted := list(wanted_builds(installed, facts, tables.toolchains)):
        from cudadoctor.discover.toolchains.examine import with_toolchains

        progress("trying the compilers")
        facts = with_toolchains(wanted, facts, context, loader, versions, prober, pool)
    return Examination(facts, context, finished, prober, loader, versions)


def _simulated_frameworks(
    simulator: Simulator, options: Options, context: DiscoveryContext, *, live_tests: bool
) -> list[InstalledFramework]:
    """Return the frameworks, having started each one's simulation as early as can be."""
    known = with_chosen_binaries(known_frameworks(context), context.patient)
    simulator.start([found for found in known if found.spec.says_what_it_loads and not found.starts_from])
    if not live_tests:
        simulator.wait_for_simulations()  # the rest can be done while the loader binds their symbols
    known = with_inferred_binaries(known, context)
    # Where it is not known what a package loads, its import will show that.
    simulator.start([found for found in known if not (live_tests and found.framework.inferred)])
    unlisted = list(unlisted_frameworks(known, set(map(canonical, options.check_for)), context))
    simulator.start([] if live_tests else unlisted)
    return [*known, *unlisted]


def _loader_for(patient: Patient, binaries: BinaryReader, prober: Prober) -> Loader:
    if patient.environment.platform != "win32":
        return GlibcLoader(patient, binaries, prober)
    from cudadoctor.discover.loader.windows import WindowsLoader

    return WindowsLoader(patient, binaries)


def _unreadable_folders(patient: Patient) -> Iterator[str]:
    environment = patient.environment
    for folder in (*environment.site_packages, os.path.join(environment.prefix, "conda-meta")):
        if os.path.isdir(folder) and not os.access(folder, os.R_OK | os.X_OK):
            yield f"the packages in {folder} could not be listed"
