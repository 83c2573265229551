"""One examination, with the slow parts side by side."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext, Progress
from cudadoctor.discover.environment.installed import InstalledPackages
from cudadoctor.discover.environment.locate import Patient, find_patient
from cudadoctor.discover.frameworks.damage import find_damage
from cudadoctor.discover.frameworks.describe import examine
from cudadoctor.discover.frameworks.known import InstalledFramework, known_candidates
from cudadoctor.discover.frameworks.load_order import LoadSimulation
from cudadoctor.discover.frameworks.overlaps import find_overlaps
from cudadoctor.discover.frameworks.unlisted import linking_candidates
from cudadoctor.discover.frameworks.variants import with_variants
from cudadoctor.discover.host.driver import query_driver, with_libraries
from cudadoctor.discover.host.machine import find_host
from cudadoctor.discover.host.target import declared_driver
from cudadoctor.discover.libraries.copies import Copies
from cudadoctor.discover.libraries.toolkits import find_toolkits
from cudadoctor.discover.live.runner import LiveTests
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
    with discovery_session(options, tables, progress) as (facts, _):
        return facts


@contextlib.contextmanager
def discovery_session(
    options: Options, tables: CudaTables, progress: Progress
) -> Iterator[tuple[Facts, DiscoveryContext]]:
    """The facts, and the lab that found them, for further questions."""
    target = declared_driver(options.driver, options.gpu, tables)
    build = bool(options.build or options.driver or options.gpu)
    with _workplace() as (prober, pool):
        progress("reading the environment")
        patient = find_patient(options.env, prober, os.environ)
        loader = _loader_for(patient, prober)
        if build:
            driver = pool.submit(with_libraries, target, loader)
        else:
            driver = pool.submit(query_driver, patient, loader, prober, pool)
        inventory, toolkits = InstalledPackages(patient.environment, tables), find_toolkits(patient)
        copies = Copies(patient, inventory, toolkits, loader, prober)
        context = DiscoveryContext(tables, patient, prober, loader, inventory, copies)
        known = with_variants(list(known_candidates(context)), context)
        candidates = [*known, *linking_candidates(known, context)]
        examined = _examine_all(candidates, context, pool)
        progress("asking the driver")
        facts = Facts(
            environment=patient.environment,
            host=find_host(patient.variables, patient.environment.site_packages),
            driver=driver.result(),
            build=build,
            quick=options.quick,
            variables={k: v for k, v in patient.variables.items() if re.match(tables.variables, k)},
            packages=tuple(installed.package for installed in inventory.installed),
            toolkits=toolkits,
            frameworks=tuple(candidate.framework for candidate in candidates),
            gaps=tuple(_unreadable(patient)),
        )
        tests = None if options.quick else LiveTests(candidates, facts, context, pool)
        progress("asking the loader")
        facts = replace(facts, frameworks=tuple(future.result() for future in examined))
        facts = tests.finish(facts, progress) if tests else facts
        damage = tuple(find_damage(candidates, facts.frameworks, context))
        overlaps = tuple(find_overlaps(candidates, facts.frameworks, context))
        gaps = (*facts.gaps, *filter(None, [loader.hazard]))
        yield replace(facts, damage=damage, overlaps=overlaps, gaps=gaps), context


@contextlib.contextmanager
def _workplace() -> Iterator[tuple[Prober, Executor]]:
    try:
        scratch = tempfile.TemporaryDirectory(prefix="cudadoctor-", ignore_cleanup_errors=True)
    except OSError as error:
        raise DoctorError(f"cannot make a scratch folder; set TMPDIR to a writable one: {error}") from None
    # The children end first, so that an interrupt need not wait for the threads that watch them.
    with scratch, ThreadPoolExecutor(_THREADS) as pool, ProcessRunner() as children:
        yield Prober(children, scratch.name), pool


def _loader_for(patient: Patient, prober: Prober) -> GlibcLoader:
    if patient.environment.platform != "win32":
        return GlibcLoader(patient, prober)
    from cudadoctor.discover.loader.windows import WindowsLoader

    return WindowsLoader(patient, prober)


def _unreadable(patient: Patient) -> Iterator[str]:
    environment = patient.environment
    for folder in (*environment.site_packages, os.path.join(environment.prefix, "conda-meta")):
        if os.path.isdir(folder) and not os.access(folder, os.R_OK | os.X_OK):
            yield f"the packages in {folder} could not be listed"


def _examine_all(
    candidates: Sequence[InstalledFramework], context: DiscoveryContext, pool: Executor
) -> list[Future[Framework]]:
    """An add-on starts from its framework's process. Frameworks are queued first, so none waits in vain."""
    walks: dict[str, Future[LoadSimulation]] = {}

    def walk(candidate: InstalledFramework) -> LoadSimulation:
        parent = walks.get(candidate.starts_from or "")
        return LoadSimulation(candidate, context, parent.result() if parent else None).run()

    for candidate in sorted(candidates, key=lambda c: bool(c.starts_from)):
        walks[candidate.framework.name] = pool.submit(walk, candidate)
    return [
        pool.submit(lambda name: examine(walks[name].result(), context), c.framework.name) for c in candidates
    ]
