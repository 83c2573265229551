"""Which module a distribution is imported as."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from cudadoctor.distributions.metadata import Distribution

# Wheels ship these by mistake, or share them as a namespace.
_NOT_ITS_OWN = re.compile(
    r"tests?|testing|docs?|examples?|benchmarks?|scripts|tools|setup|build|csrc|nvidia|cuda"
)
_DECORATION = re.compile(r"^(py|python|nvidia)-|-(gpu|cpu|cu(da)?\d*x?|python|py|nightly)\b")


def main_module(distribution: Distribution, sys_path: Sequence[str], binary: str | None = None) -> str | None:
    """Return the module that is named like it; else the one that holds `binary`; else its only one."""
    own = {name.lower(): name for name in distribution.top_modules if not _NOT_ITS_OWN.fullmatch(name)}
    holder = _module_path(binary, sys_path)[:1] if binary else []
    names = [distribution.name, _DECORATION.sub("", distribution.name), *holder]
    for name in names:
        if module := own.get(name.lower().replace("-", "_").partition(".")[0]):
            return module
    public = [name for name in own.values() if not name.startswith("_")]
    if public:
        return public[0] if len(public) == 1 else None
    return _inside_namespace(distribution, sys_path, binary)


def _inside_namespace(distribution: Distribution, sys_path: Sequence[str], binary: str | None) -> str | None:
    """Return the outermost package with code of its own, such as cuda.bindings."""
    packages = []
    for path, recorded in distribution.all_files().items():
        folder, name = os.path.split(path)
        parts = _module_path(folder, sys_path) if name == "__init__.py" and recorded.size != 0 else []
        if parts and all(map(str.isidentifier, parts)) and not _NOT_ITS_OWN.fullmatch(".".join(parts)):
            holds_binary = bool(binary and binary.startswith(os.path.join(folder, "")))
            packages.append((not holds_binary, len(parts), ".".join(parts)))
    return min(packages)[2] if packages else None


def _module_path(path: str, sys_path: Sequence[str]) -> list[str]:
    """Return the path's parts below the innermost folder of sys.path that holds it."""
    folders = [folder for folder in sys_path if path.startswith(os.path.join(folder, ""))]
    return os.path.relpath(path, max(folders, key=len)).split(os.sep) if folders else []
