"""One examination, with the slow parts side by side.

1. Find the environment and its variables.
2. Ask the driver, in the background.
3. Read the installed packages, and pick out the frameworks.
4. Simulate each framework's loading, and run the live tests, all in the background.
5. Look for damaged and overwritten files, which needs to know what the frameworks load.

A new kind of fact gets a field in model/facts, a module that finds it, and a call here.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor

from msgspec.structs import replace

from cudadoctor.binaries.reader import BinaryReader, binary_reader
from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.environment.installed import InstalledPackages
from cudadoctor.discover.environment.locate import find_patient
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.examination import Examination, Progress
from cudadoctor.discover.frameworks.chosen_binary import with_chosen_binaries
from cudadoctor.discover.frameworks.damage import find_damage
from cudadoctor.discover.frameworks.describe import describe_framework
from cudadoctor.discover.frameworks.known import InstalledFramework, known_frameworks
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.frameworks.overlaps import find_overlaps
from cudadoctor.discover.frameworks.unlisted import unlisted_frameworks
from cudadoctor.discover.host.driver import query_driver
from cudadoctor.discover.host.driver_files import with_libraries
from cudadoctor.discover.host.machine import find_host
from cudadoctor.discover.host.target import declared_driver
from cudadoctor.discover.libraries.copies import Copies
from cudadoctor.discover.libraries.toolkits import find_toolkits
from cudadoctor.discover.libraries.versions import VersionQuery
from cudadoctor.discover.live.runner import LiveTests
from cudadoctor.discover.loader.base import Loader
from cudadoctor.discover.loader.glibc import GlibcLoader
from cudadoctor.discover.probing import Prober
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.options import Options
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.subprocesses.runner import ProcessRunner

_THREADS = 8


def locate(env: str | None) -> Patient:
    with _workplace() as (prober, _):
        return find_patient(env, prober, os.environ)


def gather(options: Options, tables: CudaTables, progress: Progress) -> Facts:
    with discovery_session(options, tables, progress) as examination:
        return examination.facts


@contextlib.contextmanager
def discovery_session(
    options: Options, tables: CudaTables, progress: Progress, *, live_tests: bool = True
) -> Iterator[Examination]:
    """Whatever a further question starts ends with the context."""
    target = declared_driver(options.driver, options.gpu, tables)
    build = bool(options.build or options.driver or options.gpu)
    live_tests = live_tests and not options.quick
    with _workplace() as (prober, pool):
        progress("reading the environment")
        patient = find_patient(options.env, prober, os.environ)
        binaries = binary_reader(patient.environment.platform)
        loader = _loader_for(patient, binaries, prober)
        if build:
            driver = pool.submit(with_libraries, target, tables.host.driver, loader)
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
        known = with_chosen_binaries(known_frameworks(context), patient)
        installed = [*known, *unlisted_frameworks(known, context)]
        simulations = _simulate_all(installed, context, loader, versions, pool)
        described = [pool.submit(_describe, simulation, context) for simulation in simulations]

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
            frameworks=tuple(one.framework for one in installed),
            gaps=(*patient.gaps, *_unreadable_folders(patient)),
        )
        tests = LiveTests(installed, facts, context, prober, loader, pool) if live_tests else None
        progress("asking the loader")
        facts = replace(facts, frameworks=tuple(future.result() for future in described))
        if tests:
            facts = tests.finish(facts, progress)

        facts = replace(
            facts,
            damage=tuple(find_damage(installed, facts.frameworks, context)),
            overlaps=tuple(find_overlaps(installed, facts.frameworks, context)),
            gaps=(*facts.gaps, loader.hazard) if loader.hazard else facts.gaps,
        )
        finished = tuple(simulation.result() for simulation in simulations)
        yield Examination(facts, context, finished, prober, loader, versions)


@contextlib.contextmanager
def _workplace() -> Iterator[tuple[Prober, Executor]]:
    try:
        scratch = tempfile.TemporaryDirectory(prefix="cudadoctor-", ignore_cleanup_errors=True)
    except OSError as error:
        raise DoctorError(f"cannot make a scratch folder; set TMPDIR to a writable one: {error}") from None
    # The children end first, so that an interrupt need not wait for the threads that watch them.
    with scratch, ThreadPoolExecutor(_THREADS) as pool, ProcessRunner() as runner:
        yield Prober(runner, scratch.name), pool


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


def _simulate_all(
    installed: Sequence[InstalledFramework],
    context: DiscoveryContext,
    loader: Loader,
    versions: VersionQuery,
    pool: Executor,
) -> list[Future[LoadSimulation]]:
    """An add-on starts from its framework's process. Frameworks are queued first, so none waits in vain."""
    simulations: dict[str, Future[LoadSimulation]] = {}

    def simulate(one: InstalledFramework) -> LoadSimulation:
        parent = simulations.get(one.starts_from or "")
        return LoadSimulation(one, context, loader, versions, parent.result() if parent else None).run()

    for one in sorted(installed, key=lambda one: bool(one.starts_from)):
        simulations[one.framework.name] = pool.submit(simulate, one)
    return [simulations[one.framework.name] for one in installed]


def _describe(simulation: Future[LoadSimulation], context: DiscoveryContext) -> Framework:
    return describe_framework(simulation.result(), context)
