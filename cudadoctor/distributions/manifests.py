"""The direct requirements of a project, from the standard tables of its manifest and from each tool's own."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from cudadoctor.distributions.requirements import Dependency, standard_bounds
from cudadoctor.distributions.user_files import TomlFile, read_user_text
from cudadoctor.files import matching
from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.facts.environment import Declared, Section
from cudadoctor.model.facts.packages import canonical

Table = dict[str, Any]


def read_manifest(path: str) -> Table:
    return TomlFile(path, read_user_text(path)).document


def table(parent: Table, *keys: str) -> Table:
    for key in keys:
        value = parent.get(key)
        parent = value if isinstance(value, dict) else {}
    return parent


def declared_in(path: str, pixi_environment: str | None = None) -> list[Declared]:
    """Return the requirements of a manifest and its uv workspace, or of one pixi environment's features."""
    document = read_manifest(path)
    if pixi_environment:
        return list(_of_pixi(path, document, pixi_environment))
    members = {member: read_manifest(member) for member in workspace_members(path, document)}
    declared = []
    for file, content in {path: document, **members}.items():
        name = table(content, "project").get("name") if members else None
        main = Section(file, member=name and canonical(str(name)))
        found = [*_standard(content, main), *_of_poetry(content, main)]
        declared += [
            replace(entry, index=entry.index or _tied_index(entry, content, document)) for entry in found
        ]
    return declared


def workspace_members(path: str, document: Table) -> list[str]:
    workspace, folder = table(document, "tool", "uv", "workspace"), os.path.dirname(path)
    members, excluded = (
        {
            file
            for pattern in _texts(workspace.get(key))
            for file in matching(folder, f"{pattern}/pyproject.toml")
        }
        for key in ("members", "exclude")
    )
    return sorted({os.path.normpath(file) for file in members - excluded} - {path})


def _texts(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _tables(value: object) -> list[Table]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _standard(document: Table, main: Section) -> Iterator[Declared]:
    yield from _listed(table(document, "project").get("dependencies"), main)
    yield from _listed(
        table(document, "tool", "uv").get("dev-dependencies"), replace(main, kind="dev", name="dev")
    )
    for kind, lists in (
        ("extra", table(document, "project", "optional-dependencies")),
        ("group", table(document, "dependency-groups")),
        ("dev", table(document, "tool", "pdm", "dev-dependencies")),
    ):
        for name, texts in lists.items():
            yield from _listed(texts, replace(main, kind=kind, name=name))


def _listed(texts: object, section: Section) -> Iterator[Declared]:
    for dependency in map(Dependency, _texts(texts)):
        yield Declared(
            dependency.name, section, "pip", dependency.extras, dependency.specifier, dependency.marker
        )


def _of_poetry(document: Table, main: Section) -> Iterator[Declared]:
    poetry = table(document, "tool", "poetry")
    # Beside the standard table, Poetry's own only adds details to its entries.
    is_standard = "dependencies" in table(document, "project")
    lists = {main: {} if is_standard else table(poetry, "dependencies")}
    lists[replace(main, kind="group", name="dev")] = table(poetry, "dev-dependencies")
    for name in set(table(poetry, "group")) - set(table(document, "dependency-groups")):
        lists[replace(main, kind="group", name=name)] = table(poetry, "group", name, "dependencies")
    for section, entries in lists.items():
        for name, value in entries.items():
            extra = next(
                (key for key, names in table(poetry, "extras").items() if name in _texts(names)), None
            )
            for entry in _tables(value) or [{"version": value}]:
                place = (
                    replace(section, kind="extra", name=extra) if extra and entry.get("optional") else section
                )
                marker = entry.get("markers") or (
                    entry.get("platform") and f"sys_platform == '{entry['platform']}'"
                )
                bounds, extras = (
                    standard_bounds(str(entry.get("version", ""))),
                    tuple(_texts(entry.get("extras"))),
                )
                if name != "python":
                    yield Declared(canonical(name), place, "pip", extras, bounds, str(marker or ""))


def _tied_index(declared: Declared, own: Table, root: Table) -> str | None:
    section, poetry = declared.section, table(own, "tool", "poetry")
    entries = table(poetry, "group", section.name) if section.kind == "group" else poetry
    names = [entry.get("source") for entry in _entries(table(entries, "dependencies"), declared.name)]
    for document in (own, root):
        for entry in _entries(table(document, "tool", "uv", "sources"), declared.name):
            names += [entry.get("index")] if entry.get(section.kind, section.name) == section.name else []
    indexes = [*_tables(poetry.get("source")), *_tables(table(own, "tool", "pdm").get("source"))]
    indexes += [
        index for document in (own, root) for index in _tables(table(document, "tool", "uv").get("index"))
    ]
    for index in indexes:
        if index.get("name") in filter(None, names) or declared.name in _texts(index.get("include_packages")):
            return without_credentials(str(index.get("url", "")))
    return None


def _entries(by_name: Table, name: str) -> list[Table]:
    return [entry for key, value in by_name.items() if canonical(key) == name for entry in _tables(value)]


def _of_pixi(path: str, document: Table, environment: str) -> Iterator[Declared]:
    pixi = table(document, "tool", "pixi") if path.endswith("pyproject.toml") else document
    chosen = table(pixi, "environments").get(environment)
    options = chosen if isinstance(chosen, dict) else {"features": chosen}
    features = _texts(options.get("features"))
    sections = {Section(path, "feature", name): table(pixi, "feature", name) for name in features}
    if not options.get("no-default-feature"):
        sections[Section(path)] = pixi
    for section, content in sections.items():
        yield from _of_feature(content, section)
        for platform in table(content, "target"):
            yield from _of_feature(table(content, "target", platform), replace(section, platform=platform))
    # In a pyproject.toml, the extras and groups are features too.
    for declared in _standard(document, Section(path)):
        section = replace(declared.section, kind="feature") if declared.section.name else declared.section
        if section in sections:
            yield replace(declared, section=section)


def _of_feature(content: Table, section: Section) -> Iterable[Declared]:
    for name in table(content, "dependencies"):
        yield Declared(name.lower(), section, "conda")
    for name, value in table(content, "pypi-dependencies").items():
        entry = value if isinstance(value, dict) else {"version": value}
        bounds, index = str(entry.get("version", "")).removeprefix("*"), entry.get("index")
        extras = tuple(_texts(entry.get("extras")))
        yield Declared(
            canonical(name), section, "pip", extras, bounds, "", index and without_credentials(str(index))
        )
