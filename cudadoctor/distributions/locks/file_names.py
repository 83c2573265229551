"""What the names of a locked package's files tell. PDM leaves a build's label out of the version."""

from __future__ import annotations

import re
from collections.abc import Iterable
from urllib.parse import unquote

from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.values import parse_version, satisfies

_WHEEL = re.compile(r"([\w.]+)-(\d[\w.+!]*)-(?:[\w.]+-){2,3}([\w.]+)\.whl")
_SOURCE = re.compile(r"([\w.-]+)-(\d[\w.+!]*)\.(?:tar\.gz|zip)")


def version_in_entry(name: str, version: str, entry: str, environment: Environment) -> str:
    """Return the package's full version, given the text of its entry in a lock."""
    if "+" in version or (version and "+" not in entry and "%2" not in entry):
        return version
    return version_of_files(name, version, re.split(r"""[\s"'/\\#?]""", unquote(entry)), environment)


def version_of_files(name: str, version: str, files: Iterable[str], environment: Environment) -> str:
    """Return the version of the file that an installer would take: the highest that serves the platform."""
    system = "win_amd64" if environment.platform == "win32" else f"linux.*_{environment.machine}"
    offered = []
    for file in files:
        wheel = _WHEEL.fullmatch(file)
        match = wheel or (None if version else _SOURCE.fullmatch(file))
        serves = wheel is None or re.search(f"^any$|{system}", wheel[3])
        if match and serves and canonical(match[1]) == name and (parsed := parse_version(match[2])):
            offered += [parsed] if satisfies(match[2], version and f"=={version}") else []
    return str(max(offered)) if offered else version
