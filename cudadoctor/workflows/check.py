"""Check an environment, and plan its repair.

The examination first waits for the environment's Python. What is not needed to start that is imported on use.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cudadoctor.discover.workers import Progress, open_workers
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.roles import frameworks_named, purposes_named
from cudadoctor.model.options import Options

if TYPE_CHECKING:
    from cudadoctor.model.findings import Diagnosis
    from cudadoctor.model.pasted import Answer
    from cudadoctor.model.plans import Plan, Remedies
    from cudadoctor.model.rules import Rule
    from cudadoctor.model.tables.cuda import CudaTables


def check(
    options: Options | None = None,
    progress: Progress | None = None,
    *,
    shell: Mapping[str, str] = os.environ,
    meanwhile: Callable[[], object] = lambda: None,
) -> Diagnosis:
    """Examine an environment, under a shell's variables. Raises DoctorError where that cannot be done.

    `meanwhile` is run on another thread, when there is little to do but wait.
    """
    options = options or Options()
    if options.lock:
        from cudadoctor.workflows.lock import check_lock

        return check_lock(options.lock, options, judge_of(options))
    _refuse_a_locks_target(options)
    judge = cache(lambda: judge_of(options))
    if options.rules or options.ignore:
        judge()  # a user's mistake in them must not wait for the examination
    if options.snapshot:
        from cudadoctor.snapshots import load_snapshot

        return judge()(_replayed(load_snapshot(options.snapshot).facts, options))
    facts = _examined(options, progress, shell, lambda: (judge(), meanwhile()))
    diagnosis = judge()(facts)
    from cudadoctor.diagnose import PENDING, with_pending_faults

    if not any(finding.rule == PENDING for finding in diagnosis.findings):
        return diagnosis
    unrepaired = _examined(replace(options, unrepaired=True), progress, shell, judge)
    return with_pending_faults(diagnosis, judge()(unrepaired))


def check_given(path: str, options: Options) -> Diagnosis | Answer:
    """Judge what --from names, which is a snapshot or else pasted text."""
    from cudadoctor.snapshots.reading import is_meant_as_snapshot, read_given, snapshot_in

    _refuse_a_locks_target(options)
    judge, text = judge_of(options), read_given(path)
    if is_meant_as_snapshot(text):
        return judge(_replayed(snapshot_in(path, text).facts, options))
    from cudadoctor.workflows.pasted import check_text

    return check_text(path, text, options, judge)


def _refuse_a_locks_target(options: Options) -> None:
    if options.python or options.platform:
        raise DoctorError("--python and --platform describe the target of a lock file; add --lock")


def _examined(
    options: Options, progress: Progress | None, shell: Mapping[str, str], meanwhile: Callable[[], object]
) -> Facts:
    with open_workers(options, shell) as workers:
        from cudadoctor.catalog import load_cuda_tables
        from cudadoctor.discover.gather import examine

        tables = load_cuda_tables(sys.platform)
        return examine(workers, options, tables, progress or (lambda _: None), meanwhile=meanwhile).facts


def judge_of(options: Options) -> Callable[[Facts], Diagnosis]:
    """A function that applies the rules that the options ask for."""
    from cudadoctor.catalog.rules import ignored_for_packages
    from cudadoctor.diagnose import diagnose, prepare

    rules, ignored = _rules(options)
    prepare(rules)
    ignored_for = ignored_for_packages(options.ignore, (*rules, *ignored))
    return lambda facts: diagnose(facts, rules, tables_for(facts), ignored, ignored_for)


def plan(diagnosis: Diagnosis) -> Plan:
    """The one offline plan for all of its errors and warnings."""
    from cudadoctor.repair.planner import offline_plan

    return offline_plan(diagnosis, tables_for(diagnosis.facts))


def remedies(diagnosis: Diagnosis) -> Remedies:
    """Each root cause's part of that plan."""
    if not any(finding.goals for finding in diagnosis.roots):
        return dict.fromkeys(diagnosis.roots, ())  # a healthy check does not import the planner
    from cudadoctor.repair import planner

    return planner.remedies(diagnosis, tables_for(diagnosis.facts))


def tables_for(facts: Facts) -> CudaTables:
    """The tables of the examined platform, which for a snapshot need not be ours."""
    from cudadoctor.catalog import load_cuda_tables

    return load_cuda_tables(facts.environment.platform)


def _rules(options: Options) -> tuple[tuple[Rule, ...], list[Rule]]:
    """The rules that count, and those that are ignored."""
    from cudadoctor.catalog import load_rules

    rules = load_rules(options.rules, options.ignore)
    if not options.ignore:
        return rules, []
    return rules, [rule for rule in load_rules(options.rules) if rule not in rules]


def _replayed(facts: Facts, options: Options) -> Facts:
    from cudadoctor.discover.host.target import declared_driver, with_forward_compatibility

    for purpose in purposes_named(options.check_for):
        if purpose not in facts.purposes:
            raise DoctorError(f"this snapshot was not taken with --for {purpose}, so it lacks the compilers")
    if options.check_for:
        facts = replace(facts, check_for=frameworks_named(options.check_for, facts.frameworks))
    if not (options.driver or options.gpu or (options.build and not facts.build)):
        return facts
    # A declared target takes the place of the snapshot's own machine.
    tables, own = tables_for(facts), facts.driver
    target = declared_driver(options.driver, options.gpu, tables)
    driver = replace(
        target, library=own.library, unversioned=own.unversioned, compat_libraries=own.compat_libraries
    )
    return replace(facts, build=True, driver=with_forward_compatibility(driver, tables))
