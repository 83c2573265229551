"""Take the inventory that `info` shows and a snapshot carries. Under --quick it loads and imports nothing."""

from __future__ import annotations

import itertools
import os
import re
from concurrent.futures import Executor, ThreadPoolExecutor

from msgspec.structs import replace

from cudadoctor.discover import sysroot
from cudadoctor.discover.gather import Examination
from cudadoctor.discover.probing import BuildDetailsReply, NvrtcReply
from cudadoctor.discover.survey.copies import copies_of_components
from cudadoctor.files import names_in
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.survey import ComponentCopies, CupyDetail, Nvrtc, Survey
from cudadoctor.model.tables.survey import BuildDetails, SurveyTables

_THREADS = 4
_NVRTC_SECONDS = 20
_IMPORT_SECONDS = 90


def take_survey(examination: Examination, survey_tables: SurveyTables) -> Survey:
    facts, quick = examination.facts, examination.versions.quick
    components = [
        component
        for component in examination.context.tables.components.values()
        if component.releases or any(framework.need(component.name) for framework in facts.frameworks)
    ]
    pool = ThreadPoolExecutor(_THREADS)
    try:
        details = None
        if facts.framework(survey_tables.build_details.framework) and not quick:
            details = pool.submit(_ask_build_details, survey_tables.build_details, examination)
        found = copies_of_components(components, examination, survey_tables)
        survey = Survey(
            tuple(
                component
                for component in found
                if component.copies or component.name in survey_tables.components
            ),
            hip_libraries=hip_libraries(examination, survey_tables),
            distribution=_distribution(),
        )
        if not quick:
            survey = _with_answers(survey, examination, pool)
        return replace(survey, cupy=details.result() if details else ())
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # after an interrupt, the session ends the children


def _with_answers(survey: Survey, examination: Examination, pool: Executor) -> Survey:
    """Add what the libraries that are in use say of themselves."""
    in_use = {component.name: list(component.in_use(examination.facts)) for component in survey.components}
    # A library that is opened alone lacks what its framework would have loaded before it.
    paths = itertools.chain.from_iterable(in_use.values())
    libraries = filter(examination.context.binaries.is_binary, paths)
    folders = tuple(dict.fromkeys(map(os.path.dirname, libraries)))

    def with_versions(component: ComponentCopies) -> ComponentCopies:
        answers = {path: examination.versions.ask_library(path, folders) for path in in_use[component.name]}
        return replace(
            component,
            reported={path: answer.version for path, answer in answers.items() if answer.version},
            errors={path: answer.error for path, answer in answers.items() if answer.error},
        )

    nvrtcs = [pool.submit(_ask_nvrtc, path, examination) for path in in_use.get("nvrtc", ())]
    components = tuple(pool.map(with_versions, survey.components))
    return replace(survey, components=components, nvrtcs=tuple(future.result() for future in nvrtcs))


def _ask_nvrtc(path: str, examination: Examination) -> Nvrtc:
    variables = examination.context.patient.variables
    answer = examination.prober.ask("nvrtc", NvrtcReply, None, variables, _NVRTC_SECONDS, path=path)
    return Nvrtc(path, answer.reply.architectures, answer.reply.lacks, answer.reply.bindings, answer.failure)


def _ask_build_details(source: BuildDetails, examination: Examination) -> tuple[CupyDetail, ...]:
    patient, on_gpu = examination.context.patient, not examination.facts.build
    answer = examination.prober.ask(
        source.probe,
        BuildDetailsReply,
        patient.environment.python,
        patient.variables,
        _IMPORT_SECONDS,
        gpu=on_gpu,
    )
    details = [CupyDetail(s.name, answer.reply.details.get(s.name), s.summary or None) for s in answer.steps]
    details.append(CupyDetail(source.title, error=answer.broke))
    return tuple(detail for detail in details if detail.value or detail.error)


def _distribution() -> str | None:
    match = re.search(r"""(?m)^PRETTY_NAME=["']?([^"'\n]+)""", sysroot.text("/etc/os-release"))
    return match[1] if match else None


def hip_libraries(examination: Examination, survey_tables: SurveyTables) -> tuple[LocatedFile, ...]:
    copies = examination.context.copies
    files = tuple(library.file for library in survey_tables.libraries)
    folders = [place.folder for place in examination.loader.places(None)]
    folders += dict.fromkeys(map(os.path.dirname, examination.facts.host.rocm.libraries))
    for pattern in survey_tables.hip_folders:
        folders += map(sysroot.located, sysroot.paths(pattern))

    paths = copies.recorded_as(lambda name: name.startswith(files))
    for folder in folders:
        paths += [os.path.join(folder, name) for name in names_in(folder) if name.startswith(files)]
    distinct = dict.fromkeys(map(os.path.realpath, paths))
    found = [copies.describe(path) for path in distinct if os.path.isfile(path)]
    return tuple(replace(copy, version=copy.name.partition(".so.")[2] or None) for copy in found)
