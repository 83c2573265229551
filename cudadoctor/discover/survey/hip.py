"""The ROCm libraries that hold HIP's counterparts of CUDA's calls, also outside ROCm's root."""

from __future__ import annotations

import glob
import os

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.files import names_in
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.tables.survey import SurveyTables

_SYSTEM_FOLDERS = ("/opt/rocm*/lib", "/usr/lib/*-linux-gnu", "/usr/lib64", "/usr/local/lib")


def hip_libraries(
    facts: Facts, survey_tables: SurveyTables, context: DiscoveryContext
) -> tuple[LocatedFile, ...]:
    files = tuple(library.file for library in survey_tables.libraries)
    folders = [
        *(place.folder for place in context.loader.places(None)),
        *dict.fromkeys(map(os.path.dirname, facts.host.rocm.libraries)),
        *(folder for pattern in _SYSTEM_FOLDERS for folder in sorted(glob.glob(pattern))),
    ]
    paths = [
        *(path for paths in context.copies.recorded.values() for path in paths),
        *(os.path.join(folder, name) for folder in folders for name in names_in(folder)),
    ]
    real = dict.fromkeys(os.path.realpath(path) for path in paths if os.path.basename(path).startswith(files))
    copies = map(context.copies.describe, filter(os.path.isfile, real))
    return tuple(replace(copy, version=copy.name.partition(".so.")[2] or None) for copy in copies)
