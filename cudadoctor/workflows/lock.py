"""Judge a lock file, with nothing installed."""

from __future__ import annotations

from collections.abc import Callable

from msgspec.structs import replace

from cudadoctor.catalog import load_cuda_tables
from cudadoctor.diagnose.selections import merged
from cudadoctor.discover.host.target import declared_driver
from cudadoctor.discover.locked import locked_facts, target_of
from cudadoctor.distributions.locks import read_lock
from cudadoctor.distributions.locks.requirements import require_pins
from cudadoctor.distributions.locks.selections import judged_names
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.roles import frameworks_named, purposes_named
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.options import Options

__all__ = ["check_lock", "target_of"]


def check_lock(path: str, options: Options, judge: Callable[[Facts], Diagnosis]) -> Diagnosis:
    if options.snapshot:
        raise DoctorError("--lock and --from each name what to judge; leave one out")
    for purpose in purposes_named(options.check_for):
        raise DoctorError(f"--for {purpose} examines installed compilers, which a lock file does not show")
    target = target_of(options)
    # A user's rule can ask about any package.
    is_judged = None if options.rules else judged_names(load_cuda_tables(target.platform))
    lock = read_lock(path, target, is_judged)
    if not lock.selections:
        raise DoctorError(f"{path} locks no project")
    tables = load_cuda_tables(lock.environment.platform)
    driver = declared_driver(options.driver, options.gpu, tables)
    by_label = {one.label: locked_facts(lock, one, driver, tables) for one in lock.selections}
    check_for = frameworks_named(
        options.check_for, [one for facts in by_label.values() for one in facts.frameworks]
    )
    diagnoses = {label: judge(replace(facts, check_for=check_for)) for label, facts in by_label.items()}
    bases = {one.label: one.adds_defaults_to for one in lock.selections if one.adds_defaults_to is not None}
    diagnosis = merged(diagnoses, bases)
    # An environment.yml can show a fault with no version at all, as by `cpuonly`.
    if lock.environment.kind == "conda" and not diagnosis.errors:
        require_pins(path, [package for one in lock.selections for package in one.packages])
    return replace(diagnosis, selections=tuple(diagnoses.values()))
