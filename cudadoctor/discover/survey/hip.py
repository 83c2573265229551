"""The ROCm libraries that hold HIP's counterparts of CUDA's calls, also outside ROCm's root."""

from __future__ import annotations

import os

from msgspec.structs import replace

from cudadoctor.discover import sysroot
from cudadoctor.discover.examination import Examination
from cudadoctor.files import names_in
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.tables.survey import SurveyTables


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
