"""The edits of a manifest for which its tool has no command. Comments and layout stay as they are."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array

from cudadoctor.apply.system.files import replace_content
from cudadoctor.distributions.installers import index_name
from cudadoctor.distributions.locks.records import Target
from cudadoctor.distributions.requirements import Dependency, marker_holds, written_name
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.values import major_of

Table = MutableMapping[str, Any]


@dataclass
class Manifest:
    document: Table
    tool: str
    is_tools_own: bool  # as pixi.toml is, and pyproject.toml is not

    @property
    def settings(self) -> Table:
        """The tool's own table, which is made if it is missing."""
        return self.document if self.is_tools_own else _table(self.document, "tool", self.tool)

    def constrain(self, requirement: str, *, conda: bool, feature: str | None) -> None:
        name = written_name(requirement)
        bounds = requirement.removeprefix(name)
        if self.tool == "uv":
            _add(self.settings, "constraint-dependencies", requirement)
        elif self.tool == "pdm":
            _table(self.settings, "resolution", "overrides")[name] = bounds
        elif conda:
            _table(self._feature(feature), "constraints")[name] = _conda_bounds(bounds)
        else:
            _table(self._feature(feature), "pypi-options", "dependency-overrides")[name] = bounds

    def exclude(self, name: str) -> None:
        if self.tool == "uv":
            # Every release of uv takes this form.
            _add(self.settings, "override-dependencies", f"{name}; sys_platform == 'never'")
        else:
            _add(_table(self.settings, "resolution"), "excludes", name)

    def set_source(self, package: str, index: str | None, place: dict[str, str]) -> None:
        """Tie the package to the index, or with none, untie it. `place` is its extra, group or feature."""
        if self.tool == "uv":
            self._set_uv_source(package, index, place)
        elif self.tool == "pdm":
            self._set_pdm_source(package, index)
        elif index:
            self._set_pixi_source(package, index, place.get("feature"))

    def set_extras(self, wanted: str, place: dict[str, str], environment: Environment) -> None:
        """Rewrite the extras of a section's requirement. Its entries for other platforms stay as they are."""
        asked, project = Dependency(wanted), self.document.get("project", {})
        if "extra" in place:
            lists = [project.get("optional-dependencies", {}).get(place["extra"])]
        elif "group" in place:
            # That is a list for uv, and has lists by name for PDM.
            own = self.document.get("tool", {}).get(self.tool, {}).get("dev-dependencies", {})
            own = {"dev": own} if isinstance(own, list) else own
            lists = [self.document.get("dependency-groups", {}).get(place["group"]), own.get(place["group"])]
        else:
            lists = [project.get("dependencies")]
        for items in filter(None, lists):
            for number, item in enumerate(list(items)):
                old = Dependency(item if isinstance(item, str) else "")
                is_elsewhere = "python" not in old.marker and not marker_holds(old.marker, environment)
                if old.name == asked.name and old.extras and not is_elsewhere:
                    items[number] = re.sub(r"\[.*?\]", f"[{','.join(asked.extras)}]", str(item), count=1)

    def declare_cuda(self, major: int, subdir: str, feature: str | None) -> None:
        """Tell pixi's solver the driver's CUDA, in the form that the manifest already uses."""
        workspace = self.settings.get("workspace") or self.settings.get("project") or {}
        platforms = workspace.get("platforms", [])
        if all(isinstance(entry, str) for entry in platforms):
            _set_cuda(_table(self._feature(feature), "system-requirements"), major)
            return
        own = [
            n
            for n, entry in enumerate(platforms)
            if subdir == (entry if isinstance(entry, str) else entry.get("platform", entry.get("name")))
        ]
        if not own:
            raise DoctorError(f"the manifest has no platform for {subdir}")
        # Beside a platform with a GPU, the others are meant for machines that have none.
        number = next(
            (n for n in own if not isinstance(platforms[n], str) and "cuda" in platforms[n]), own[0]
        )
        if isinstance(platforms[number], str):
            platforms[number] = _inline({"platform": subdir})
        _set_cuda(platforms[number], major)

    def _set_uv_source(self, package: str, index: str | None, place: dict[str, str]) -> None:
        sources = _table(self.settings, "sources")
        key = next((key for key in sources if canonical(key) == package), package)
        # As plain text: one item of tomlkit in two places would share its line ending.
        name = index and self._index("index", index, explicit=True)["name"].unwrap()
        entries = sources.get(key)
        own = _own_entries(entries, place) if isinstance(entries, list) else [entries] if entries else []
        for entry in own:
            if name:
                entry["index"] = name
            elif isinstance(entries, list) and len(entries) > 1:
                entries.remove(entry)
            else:
                del sources[key]
        if name and not own:
            if isinstance(entries, list):
                entries.append(_inline({"index": name, **place}))
            else:
                sources[key] = _inline({"index": name})

    def _set_pdm_source(self, package: str, index: str | None) -> None:
        for source in self.settings.get("source", ()):
            if package in source.get("include_packages", ()):
                source["include_packages"].remove(package)
                source.setdefault("exclude_packages", ["*"])
        if index:
            _add(self._index("source", index, exclude_packages=["*"]), "include_packages", package)

    def _set_pixi_source(self, package: str, index: str, feature: str | None) -> None:
        entries = _table(self._feature(feature), "pypi-dependencies")
        entry = entries.get(package, "*")
        entries[package] = _inline(
            {**({"version": entry} if isinstance(entry, str) else entry), "index": index}
        )

    def _index(self, key: str, address: str, **only_when_named: object) -> Table:
        indexes = self.settings.setdefault(key, tomlkit.aot())
        for index in indexes:
            if index.get("url", "").rstrip("/") == address.rstrip("/") and "name" in index:
                found: Table = index
                return found
        entry = {"name": index_name(address), "url": address, **only_when_named}
        indexes.append(
            _inline(entry) if isinstance(indexes, Array) else tomlkit.item(entry).add(tomlkit.nl())
        )
        return self._index(key, address)

    def _feature(self, name: str | None) -> Table:
        return _table(self.settings, "feature", name) if name else self.settings


@contextmanager
def edited_manifest(file: str, tool: str) -> Iterator[Manifest]:
    path = Path(file).resolve()
    try:
        old = path.read_bytes()
        document = tomlkit.parse(old.decode("utf-8-sig").replace("\r\n", "\n"))
        yield Manifest(document, tool, path.name == "pixi.toml")
        text = tomlkit.dumps(document).replace("\n", "\r\n" if b"\r\n" in old else "\n")
        tomlkit.parse(text)  # nothing is written that would not open again
        replace_content(path, text.encode("utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8"))
    except OSError as error:
        raise DoctorError(f"{file}: {error.strerror}") from None
    except (UnicodeDecodeError, TOMLKitError, AttributeError, TypeError) as error:
        raise DoctorError(f"{file} is not a manifest as {tool} writes it: {error}") from None


def _table(parent: Table, *keys: str) -> Table:
    for key in keys:
        if key not in parent:
            parent[key] = tomlkit.table()
        parent = parent[key]
    return parent


def _inline(content: dict[str, Any]) -> Table:
    entry = tomlkit.inline_table()
    entry.update(content)
    return entry


def _add(table: Table, key: str, requirement: str) -> None:
    """The user's own entries stay, even one on the same package."""
    items = table.setdefault(key, tomlkit.array())
    if requirement not in items:
        items.append(requirement)


def _set_cuda(table: Table, major: int) -> None:
    """A release of that major stays, as does the GPU's architecture beside it."""
    table, key = (table["cuda"], "driver") if isinstance(table.get("cuda"), dict) else (table, "cuda")
    if major_of(str(table.get(key, ""))) != major:
        table[key] = str(major)


def _own_entries(entries: list[Table], place: dict[str, str]) -> list[Table]:
    """The sources of a list that serve this section on Linux."""
    linux = Target().environment("")
    in_place = (
        entry
        for entry in entries
        if all(entry[key] == place.get(key) for key in ("extra", "group") if key in entry)
    )
    return [entry for entry in in_place if "index" in entry and marker_holds(entry.get("marker", ""), linux)]


def _conda_bounds(bounds: str) -> Any:
    """The bounds as pixi writes them. `=2.1=cuda*` is a series and a build string."""
    exact = re.fullmatch(r"=([^=]+)(?:=(.+))?", bounds)
    if exact is None:
        return bounds
    version = exact[1] if exact[1].endswith("*") else f"{exact[1]}.*"
    return _inline({"version": version, "build": exact[2]}) if exact[2] else version
