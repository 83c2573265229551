"""The version that a library holds in its own bytes, read without loading it.

rules/cuda/components.yaml says for each component where it stands, if anywhere.
"""

from __future__ import annotations

import os
import re

from cudadoctor.binaries.elf_symbols import exported_data
from cudadoctor.binaries.reader import BinaryReader
from cudadoctor.files import groups_in_file
from cudadoctor.model.tables.cuda import Component
from cudadoctor.model.values import release


def embedded_version(path: str, component: Component, binaries: BinaryReader) -> str | None:
    if component.version_symbol:
        exported = " ".join(binaries.exports(path))
        versions = [".".join(numbers) for numbers in re.findall(component.version_symbol, exported)]
        return max(versions, key=release, default=None)
    if component.version_text:
        groups = groups_in_file(path, component.version_text)
        return groups[0] if groups else None
    interface = path.rpartition(".")[2]
    for part, variable in component.version_variable.items():
        if part.endswith(f".{interface}"):
            data = exported_data(os.path.join(os.path.dirname(path), part), variable, 3)
            return ".".join(map(str, reversed(data))) or None
    return None
