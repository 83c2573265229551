"""Take the inventory that `info` shows and a snapshot carries."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.loader.glibc import PATH_VARIABLE
from cudadoctor.discover.probing import Answer
from cudadoctor.discover.survey.copies import component_stock, system_files
from cudadoctor.discover.survey.hip import hip_libraries
from cudadoctor.discover.survey.searches import on_demand_routes, pathfinder_routes, plain_routes
from cudadoctor.files import read_text
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.variables import path_entries
from cudadoctor.model.survey.records import ComponentCopies, CupyDetail, Nvrtc, Survey
from cudadoctor.model.tables.cuda import Component
from cudadoctor.model.tables.survey import SurveyTables

_THREADS = 4
_LIBRARY_SECONDS = 20
_CUPY_SECONDS = 90


def take_survey(
    facts: Facts, survey_tables: SurveyTables, context: DiscoveryContext, *, quick: bool
) -> Survey:
    """`quick` loads no library and imports nothing."""
    components = [c for c in context.tables.components.values() if c.lines or _is_needed(c, facts)]
    pool = ThreadPoolExecutor(_THREADS)
    try:
        cupy = pool.submit(_ask_cupy, facts, context) if facts.framework("cupy") and not quick else None
        stocks = [
            s
            for s in stocks_of(components, facts, survey_tables, context, quick=quick)
            if s.copies or s.name in survey_tables.components
        ]
        survey = Survey(
            tuple(stocks),
            hip_libraries=hip_libraries(facts, survey_tables, context),
            distribution=_distribution(),
        )
        survey = survey if quick else _with_answers(survey, facts, context, pool)
        return replace(survey, cupy=cupy.result() if cupy else ())
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # after an interrupt, the lab ends the children


def stocks_of(
    components: Sequence[Component],
    facts: Facts,
    survey_tables: SurveyTables,
    context: DiscoveryContext,
    *,
    quick: bool,
    file: str | None = None,
) -> list[ComponentCopies]:
    """`file` is the very name to ask the loader for, in place of the components' usual ones."""
    names = {c.name: [file] if file else c.file_names(None) for c in components}
    libraries = [n for c in components if c.kind == "library" for n in names[c.name] if "*" not in n]
    system, asked = (
        system_files(libraries, context),
        pathfinder_routes(components, survey_tables, context, ask=not quick),
    )
    stocks = []
    for component in components:
        routes = [
            *([asked[component.name]] if component.name in asked else []),
            *on_demand_routes(component, facts, survey_tables, context),
            *plain_routes(names[component.name], component, context),
        ]
        stocks.append(component_stock(component, routes, system, facts, context))
    return stocks


def _is_needed(component: Component, facts: Facts) -> bool:
    return any(framework.need(component.name) for framework in facts.frameworks)


def _with_answers(survey: Survey, facts: Facts, context: DiscoveryContext, pool: Executor) -> Survey:
    in_use = {
        component_copies.name: list(component_copies.in_use(facts)) for component_copies in survey.stocks
    }
    # A library that is opened alone lacks what its framework would have loaded before it.
    folders = dict.fromkeys(
        os.path.dirname(path) for paths in in_use.values() for path in paths if ".so" in path
    )
    own = path_entries(PATH_VARIABLE, context.patient.variables.get(PATH_VARIABLE))
    variables = context.patient.variables | {PATH_VARIABLE: os.pathsep.join([*own, *folders])}
    nvrtcs = [pool.submit(_ask_nvrtc, path, context) for path in in_use.get("nvrtc", ())]
    stocks = pool.map(
        lambda component_copies: _with_versions(component_copies, facts, variables, context), survey.stocks
    )
    return replace(survey, stocks=tuple(stocks), nvrtcs=tuple(future.result() for future in nvrtcs))


def _with_versions(
    component_copies: ComponentCopies, facts: Facts, variables: Mapping[str, str], context: DiscoveryContext
) -> ComponentCopies:
    call, python = (
        context.tables.components[component_copies.name].version_call,
        context.patient.environment.python,
    )
    # The runtime starts the driver even to tell its own version.
    if not call or (component_copies.name == "cudart" and not facts.driver.started):
        return component_copies
    answers = {
        path: context.prober.ask("version", python, variables, _LIBRARY_SECONDS, path=path, call=call)
        for path in component_copies.in_use(facts)
    }
    return replace(
        component_copies,
        reported={path: a.facts["version"] for path, a in answers.items() if "version" in a.facts},
        errors={path: error for path, answer in answers.items() if (error := _load_failure(answer))},
    )


def _load_failure(answer: Answer) -> str | None:
    """A release that predates the version call, or gives it no answer, is not broken."""
    failure = answer.failure
    return None if not failure or failure.startswith(("AttributeError", "RuntimeError")) else failure


def _ask_nvrtc(path: str, context: DiscoveryContext) -> Nvrtc:
    answer = context.prober.ask("nvrtc", None, context.patient.variables, _LIBRARY_SECONDS, path=path)
    architectures, lacks = (tuple(answer.facts.get(key, ())) for key in ("architectures", "lacks"))
    return Nvrtc(path, architectures, lacks, answer.facts.get("bindings"), answer.failure)


def _ask_cupy(facts: Facts, context: DiscoveryContext) -> tuple[CupyDetail, ...]:
    python, variables = context.patient.environment.python, context.patient.variables
    answer = context.prober.ask("cupy_build", python, variables, _CUPY_SECONDS, gpu=not facts.build)
    items = [
        CupyDetail(step.name, answer.facts.get(step.name), step.summary or None) for step in answer.rungs
    ]
    return tuple(
        item for item in (*items, CupyDetail("CuPy", error=answer.broke)) if item.value or item.error
    )


def _distribution() -> str | None:
    match = re.search(r"""(?m)^PRETTY_NAME=["']?([^"'\n]+)""", read_text("/etc/os-release") or "")
    return match[1] if match else None
