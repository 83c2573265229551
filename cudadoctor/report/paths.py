"""How the text reports show a file: its path, made short, and who put it there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.paths import file_name, is_windows_path
from cudadoctor.report.terminal import Line, styled


def origin(copy: LocatedFile) -> str:
    """Return who put the file there."""
    if copy.owner:
        return f"{copy.owner.manager} package {copy.owner.label}"
    version = f"version {copy.version}, " if copy.version else ""
    if copy.root in (None, "/usr", "/usr/local"):
        return f"{version}from no package of this environment"
    return f"{version}part of the toolkit in {copy.root}"


def shortened(lines: Iterable[Line], facts: Facts) -> Iterator[Line]:
    """Yield the lines with paths that start at site-packages, since the heading names the environment."""
    site = _site_of(facts)
    for line in lines:
        yield [(text.replace(site, file_name(site)), style) for text, style in map(styled, line)]


def without_site(text: str, facts: Facts) -> str:
    """Return the text with each path in site-packages starting at the package's own folder."""
    site = _site_of(facts)
    separator = "\\" if is_windows_path(site) else "/"
    return text.replace(site + separator, "")


def _site_of(facts: Facts) -> str:
    """Return site-packages, or where there is none, a text that is in no path."""
    folders = facts.environment.site_packages
    return folders[0] if folders else "\0"
