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
    name = re.split(r"@|, version ", re.split(r"[/\\]", text.strip(" \t\r\n'\"`:,\ufeff"))[-1])[0]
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
    usual = (file for c in tables.components.values() for file in c.file_names(None))
    file = next(
        (file for file in usual if file.lower().startswith(name.lower()) and ".so" in name.lower()), None
    )
    return component_named(file, tables) if file else None


def library_named(name: str, known: Sequence[str], tables: CudaTables) -> str | None:
    """A file among `known` or the driver's, whatever the letter case, and with or without lib and .so."""
    driver, low = tables.host.driver, name.lower()
    if low in driver.spellings:
        return driver.spellings[low]
    files = [driver.library, driver.management_library, driver.unversioned, *known]
    exact = [file for file in files if file.lower() == low]
    loose = [file for file in files if file.lower().startswith((f"{low}.so", f"lib{low}.so", f"{low}.dll"))]
    return next(iter(exact or loose), None)


def unknown_name(name: str, tables: CudaTables, others: Iterable[str], also: str = "") -> DoctorError:
    components = tables.components.values()
    files = [file for component in components for file in component.file_names(None) if "*" not in file]
    names = {
        n.lower(): n
        for n in (
            *others,
            tables.host.driver.library,
            tables.host.driver.management_library,
            *files,
            *(c.name for c in components),
        )
    }
    nearest = [names[n] for n in difflib.get_close_matches(name.lower()[:200], names, 3)]
    hint = "the nearest names are" if nearest else "the parts of CUDA are"
    return DoctorError(
        f"no library, tool or symbol here is called {name[:200]!r}{also}\n"
        f"{hint} {', '.join(nearest or [c.name for c in components])}"
    )


def _spellings(component: Component) -> set[str]:
    stems = [stem_of(file) for file in component.file_names(None)]
    names = (component.name, component.title, component.title.removeprefix("the "), *stems)
    return {name.lower() for name in names}
