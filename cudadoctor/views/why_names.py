"""What the name that is given to `why` stands for."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Sequence

from cudadoctor.errors import DoctorError
from cudadoctor.model.paths import stem_of
from cudadoctor.model.tables.cuda import Component, CudaTables

MAX_LENGTH = 4096  # mangled names run long


def cleaned(text: str) -> str:
    """As people paste it: in quotes, as a path, or with a symbol version."""
    if len(text) > MAX_LENGTH:
        raise DoctorError(f"a name may have {MAX_LENGTH} characters at most")
    unquoted = text.strip(" \t\r\n'\"`:,\ufeff")
    last_part = re.split(r"[/\\]", unquoted)[-1]
    name = re.split(r"@|, version ", last_part)[0]
    if not name:
        raise DoctorError("give the name of a library, tool or symbol, such as cublas, nvcc or nvrtcGetCUBIN")
    return name


def component_named(name: str, tables: CudaTables) -> tuple[Component, str | None] | None:
    """The component, and the very file where the name is a file's."""
    for component in tables.components.values():
        if name.lower() in _spellings(component):
            return component, None
    for spelling in (name, name.lower(), f"{name}.so", f"lib{name}.so"):
        if owner := tables.component_of(spelling):
            return owner, spelling
    if ".so" in name.lower():
        for file in _usual_files(tables):
            if file.lower().startswith(name.lower()):
                return component_named(file, tables)
    return None


def library_named(name: str, known: Sequence[str], tables: CudaTables) -> str | None:
    """A file among `known` or the driver's, whatever the letter case, and with or without lib and .so."""
    driver, lowered = tables.host.driver, name.lower()
    if lowered in driver.spellings:
        return driver.spellings[lowered]
    files = [driver.library, driver.management_library, driver.unversioned, *known]
    exact = [file for file in files if file.lower() == lowered]
    starts = (f"{lowered}.so", f"lib{lowered}.so", f"{lowered}.dll")
    matches = exact or [file for file in files if file.lower().startswith(starts)]
    return matches[0] if matches else None


def unknown_name(name: str, tables: CudaTables, others: Iterable[str], also: str = "") -> DoctorError:
    driver, components = tables.host.driver, list(tables.components)
    files = [file for file in _usual_files(tables) if "*" not in file]
    known = (*others, driver.library, driver.management_library, *files, *components)
    by_lowered = {spelling.lower(): spelling for spelling in known}
    nearest = [by_lowered[match] for match in difflib.get_close_matches(name.lower()[:200], by_lowered, 3)]
    hint = "the nearest names are" if nearest else "the parts of CUDA are"
    return DoctorError(
        f"no library, tool or symbol here is called {name[:200]!r}{also}\n"
        f"{hint} {', '.join(nearest or components)}"
    )


def _usual_files(tables: CudaTables) -> list[str]:
    files = []
    for component in tables.components.values():
        files += component.file_names(None)
    return files


def _spellings(component: Component) -> set[str]:
    stems = [stem_of(file) for file in component.file_names(None)]
    names = (component.name, component.title, component.title.removeprefix("the "), *stems)
    return {name.lower() for name in names}
