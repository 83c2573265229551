"""Check an environment and plan its repair. Nothing here prints, exits or changes anything."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from cudadoctor import discover
from cudadoctor.catalog import load_cuda_tables, load_rules
from cudadoctor.diagnose import diagnose, prepare
from cudadoctor.discover import Patient, Progress
from cudadoctor.discover.environment.interpreter import prefix_without_running
from cudadoctor.discover.host.target import declared_driver
from cudadoctor.model.facts import Facts
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.options import Options
from cudadoctor.model.plans import Plan, Step
from cudadoctor.model.rules import Rule
from cudadoctor.plan import make_plan, steps_for


def check(options: Options | None = None, progress: Progress | None = None) -> Diagnosis:
    """Examine an environment. Raises DoctorError where that cannot be done."""
    options = options or Options()
    # The rules load while discovery waits for its children. A user's mistake in them must not wait for it.
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(_rules, options)
        if options.rules or options.ignore:
            loading.result()
        facts = gather(options, progress)
    rules, ignored = loading.result()
    return diagnose(facts, rules, load_cuda_tables(facts.environment.platform), ignored)


def _rules(options: Options) -> tuple[tuple[Rule, ...], list[Rule]]:
    """Those that count, and those that are ignored."""
    rules = load_rules(options.rules, options.ignore)
    prepare(rules)
    return rules, [rule for rule in load_rules(options.rules) if rule not in rules] if options.ignore else []


def gather(options: Options, progress: Progress | None = None) -> Facts:
    if options.snapshot:
        return _replayed(options.snapshot, options)
    return discover.gather(options, load_cuda_tables(), progress or (lambda _: None))


def _replayed(path: str, options: Options) -> Facts:
    """A declared target takes the place of the snapshot's own machine."""
    from cudadoctor.snapshots import read_snapshot

    facts = read_snapshot(path)
    if not (options.driver or options.gpu or (options.build and not facts.build)):
        return facts
    target = declared_driver(options.driver, options.gpu, load_cuda_tables())
    driver = replace(target, library=facts.driver.library, unversioned=facts.driver.unversioned)
    return replace(facts, build=True, driver=driver)


def plan(diagnosis: Diagnosis) -> Plan:
    """One merged plan for all of its errors and warnings."""
    return make_plan(diagnosis, load_cuda_tables(diagnosis.facts.environment.platform))


def remedies(diagnosis: Diagnosis) -> dict[Finding, tuple[Step, ...]]:
    """For each root cause, the steps that would repair it alone."""
    tables = load_cuda_tables(diagnosis.facts.environment.platform)
    return {finding: steps_for(finding, diagnosis, tables) for finding in diagnosis.roots}


def locate(env: str | None) -> Patient:
    return discover.locate(env)


def prefix_of(env: str | None) -> str:
    """Found without starting the environment's Python, which an interrupted installer may have broken."""
    return prefix_without_running(env, os.environ)
