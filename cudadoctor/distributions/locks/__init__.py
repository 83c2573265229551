"""Read a lock file, or a list of pinned packages, as the sets of packages that it can install on a target.

To add a format, write a reader that returns a `Lock` or a `UniversalLock`, and call it from `read_lock`.
"""

from __future__ import annotations

import os
import re

from cudadoctor.distributions.locks import conda, flat, requirements, uv
from cudadoctor.distributions.locks.records import Lock, Target
from cudadoctor.distributions.locks.selections import NameFilter, UniversalLock
from cudadoctor.distributions.user_files import TomlFile, read_user_text
from cudadoctor.errors import DoctorError

_TOML_TABLE = re.compile(r"(?m)^\[\[?[\w.-]+\]\]?\s*$")


def read_lock(path: str, target: Target, is_judged: NameFilter | None = None) -> Lock:
    """Read a lock in the format that its content shows, since people rename these files.

    With `is_judged`, its selections may lack the packages that no verdict depends on.
    """
    text = read_user_text(path)
    if _TOML_TABLE.search(text) or path.lower().endswith(".toml"):
        return _read_toml(TomlFile(path, text), target).as_lock(is_judged)
    if re.search(r"(?m)^environments:", text):
        return conda.read_pixi(path, text, target)
    if re.search(r"(?m)^package:", text):
        return conda.read_conda_lock(path, text, target).as_lock(is_judged)
    if re.search(r"(?m)^dependencies:", text):
        return conda.read_exported_environment(path, text, target)
    if re.search(r"(?im)^\s*@EXPLICIT|^[\w.-]+=[^=\s]+=\S+\s*$", text):
        return conda.read_list(path, text, target)
    return requirements.read(path, text, target)


def _read_toml(file: TomlFile, target: Target) -> UniversalLock:
    document = file.document
    metadata = document.get("metadata")
    if "lock-version" in document:
        return flat.read_pylock(file, target)
    if isinstance(metadata, dict) and "lock_version" in metadata:
        return flat.read_pdm(file, target)
    if isinstance(metadata, dict) and "content-hash" in metadata:
        return flat.read_poetry(file, target)
    if "version" in document and ("requires-python" in document or "package" in document):
        return uv.read(file, target)
    if "project" in document or "tool" in document or os.path.basename(file.path) == "pixi.toml":
        raise DoctorError(
            f"{file.path} is a project's manifest, and no lock file. Name its lock file, or see what would "
            "fit with `cudadoctor resolve -r FILE`"
        )
    raise DoctorError(f"{file.path} is no lock file of uv, Poetry, PDM or PEP 751")
