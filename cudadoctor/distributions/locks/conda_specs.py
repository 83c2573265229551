"""A conda spec in any of its spellings, as the package that it asks for.

conda's docs/source/user-guide/concepts/pkg-specs.rst describes them.
"""

from __future__ import annotations

import re
from urllib.parse import unquote

from cudadoctor.distributions.locks.records import Locked
from cudadoctor.distributions.user_files import Line
from cudadoctor.model.facts.packages import ANY_VERSION, canonical
from cudadoctor.model.values import release

_ARCHIVE = re.compile(r"([^-]\S*)-([^-]+)-([^-]+)\.(?:conda|tar\.bz2)")
_NAMED = re.compile(r"(?:\S*:)?(\w[\w.-]*)\s*([\s=<>!~*\d][^\[]*)?(?:\[(.*)\])?")
_KEYWORD = re.compile(r"""\b(version|build)\s*=\s*(?:'([^']*)'|"([^"]*)"|([^\s,]+))""")
_ONE_VERSION = re.compile(r"(={0,2})(\d[\w.+!]*?)(\.?\*)?")
_PIP_BUILD = "pypi_0"


def from_address(address: str, path: str, line: int) -> Locked | None:
    match = _ARCHIVE.fullmatch(unquote(address.partition("#")[0]).rpartition("/")[2])
    return match and Locked(match[1], match[2], path, line, "conda", match[3])


def from_spec(line: Line) -> Locked | None:
    """Return the package. Its version is exact, a series such as `2.5.*`, or ANY_VERSION."""
    if package := from_address(line.text, line.file, line.number):
        return package
    match = _NAMED.fullmatch(line.text.lower())
    if match is None:
        return None
    # A space separates the build string only where no operator is next to it.
    rest = re.sub(r"(?<=[=<>,|]) | (?=[,|])", "", " ".join((match[2] or "").split()))
    bounds, build, *_ = (*re.split(r" |(?<=[\w*])=", rest), "")
    keywords = {key: "".join(values) for key, *values in _KEYWORD.findall(match[3] or "")}
    bounds, build = keywords.get("version", bounds).replace(" ", ""), keywords.get("build", build)
    version = _version(bounds, has_build=bool(build) and "*" not in build)
    if build == _PIP_BUILD:
        return Locked(canonical(match[1]), version, line.file, line.number)
    return Locked(match[1], version, line.file, line.number, "conda", build, at_least=_lowest(bounds))


def _version(bounds: str, *, has_build: bool) -> str:
    match = _ONE_VERSION.fullmatch(bounds)
    if match is None:
        return ANY_VERSION
    operator, version, star = match.groups()
    # `numpy=1.26` means any 1.26.
    is_series = star or (operator != "==" and not has_build and version.count(".") < 2)
    return f"{version}.*" if is_series else version


def _lowest(bounds: str) -> str:
    """Return the lowest version that any of the alternatives starts at, if each has one."""
    starts = [re.search(r"(?:^|,)(?:>=?|~=|={0,2})(\d+(?:\.\d+)*)", part) for part in bounds.split("|")]
    return min((start[1] if start else "" for start in starts), key=release)
