"""The layouts of applications. rules/applications/layouts.yaml explains each field."""

from __future__ import annotations

from cudadoctor.model.values import Entry


class Packaging(Entry, frozen=True):
    name: str
    signs: tuple[str, ...]
    source: str
    pythons: tuple[str, ...] = ()
    code: str = ""  # the program's folder


class Program(Entry, frozen=True):
    """With its defaults, a program that only has a launcher."""

    name: str = ""
    signs: tuple[str, ...] = ()
    source: str = ""
    # The web UIs' launchers install the first of these, and keep the second for notebooks.
    requirements: tuple[str, ...] = ("requirements_versions.txt", "requirements.txt")
    plug_ins: tuple[str, ...] = ("custom_nodes", "extensions", "plugins")
    enabled_in: tuple[str, ...] = ()  # where there are such files, a plug-in is off unless one names it


class Layouts(Entry, frozen=True):
    pythons: tuple[str, ...]
    launchers: str
    entry_scripts: str
    never_launchers: str
    preferred_launchers: tuple[str, ...]
    for_nvidia: str
    for_others: str
    optional: str
    interchangeable: tuple[str, ...]
    installers: tuple[Packaging, ...]
    collections: tuple[str, ...]
    programs: tuple[Program, ...]
    disabled_plug_ins: str
