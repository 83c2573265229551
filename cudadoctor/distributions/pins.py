"""A requirement with bounds as the user wrote it, and the diff that moves it in its file."""

from __future__ import annotations

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from cudadoctor.distributions.requirements import Dependency
from cudadoctor.distributions.user_files import read_user_text
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.values import release

_CONDA_HEAD = re.compile(r"(\S*:)?(\w[\w.-]*)")
_BOUND = r"(?:[<>=!~]=|===|[<>])\s*[\w.*+!${}-]+"
_EXTRAS_AND_BOUNDS = rf"\s*(?:\[[^\]]*\])?\s*\(?\s*{_BOUND}(?:\s*,\s*{_BOUND})*(?:\s*\))?"
_HASH = r"\s+--hash[ =]\S+"


@dataclass(frozen=True)
class Pin:
    text: str
    kind: Literal["wheel", "constraint", "conda", "index"]  # an index's line ties the pins to its builds
    file: str | None = None
    line: int | None = None  # a manifest's reader does not tell it

    @property
    def name(self) -> str:
        if self.kind == "conda":
            head = _CONDA_HEAD.match(self.text)
            return head[2].lower() if head else ""
        return self.text if self.kind == "index" else Dependency(self.text).name

    @property
    def head(self) -> str:
        """Its name, with its extras or its channel."""
        head = (_CONDA_HEAD if self.kind == "conda" else re.compile(r"[\w.-]+(\[.*?\])?")).match(self.text)
        return head[0] if head else ""

    @property
    def version(self) -> str | None:
        """The highest version in its bounds. Without one there is nothing to move."""
        if self.kind == "conda":
            versions = re.findall(
                r"(?:^\s*|(?<!!)[=<>|]\s*)(\d+(?:\.\d+)*)(?!\w)", self.text[len(self.head) :]
            )
            return (
                versions[0] if versions and "," not in self.text else max(versions, key=release, default=None)
            )
        versions = [version for sign, version in Dependency(self.text).bounds if sign != "!="]
        highest = max(versions, key=release, default=None)
        return highest and highest.partition("+")[0].removesuffix(".*")

    def with_bounds(self, head: str, bounds: str) -> str:
        marker = "" if self.kind == "conda" else Dependency(self.text).marker
        return head + bounds + (f"; {marker}" if marker else "")


def diff_of(moves: Mapping[Pin, str | None]) -> Iterator[str]:
    """The lines of a unified diff that gives each pin its new text, or takes it out."""
    by_file: dict[str, dict[Pin, str | None]] = defaultdict(dict)
    for pin, new in moves.items():
        if pin.file:
            by_file[pin.file][pin] = new
    for file, own in by_file.items():
        before = read_user_text(file).removesuffix("\n").split("\n")
        after: list[str | None] = list(before)
        for pin, new in own.items():
            (_move_on_its_line if pin.line else _move_in_manifest)(after, pin, new)
        name = os.path.relpath(file) if file.startswith(os.path.join(os.getcwd(), "")) else file
        kept = [line for line in after if line is not None]
        yield from difflib.unified_diff(before, kept, name, name, lineterm="")


def _move_on_its_line(lines: list[str | None], pin: Pin, new: str | None) -> None:
    first = last = (pin.line or 1) - 1
    while last + 1 < len(lines) and (lines[last] or "").rstrip().endswith("\\"):
        last += 1
    # The hashes are those of the old release.
    joined = re.sub(
        _HASH, "", re.sub(r"\s*\\\s*\n\s*", " ", "\n".join(filter(None, lines[first : last + 1])))
    )
    if not _is_in(joined, pin):  # in YAML's flow style, where lines are not counted
        first = last = next((place for place, line in enumerate(lines) if _is_in(line or "", pin)), first)
        joined = lines[first] or ""
    lines[first : last + 1] = [new and _rewritten(joined, pin, new), *[None] * (last - first)]


def _move_in_manifest(lines: list[str | None], pin: Pin, new: str | None) -> None:
    wanted = Dependency(pin.text)

    def moved(quoted: re.Match[str]) -> str:
        found = Dependency(quoted[2].replace('\\"', '"'))
        if (found.name, found.bounds, found.marker) != (wanted.name, wanted.bounds, wanted.marker):
            return quoted[0]
        return quoted[1] + _rewritten(quoted[2], pin, new) + quoted[1] + quoted[3] if new else ""

    for place, line in enumerate(lines):
        changed = re.sub(r"""(["'])((?:\\.|(?!\1).)*)\1(\s*,?)""", moved, line or "")
        # Poetry's own form: torch = "2.1.2", or torch = {version = "^2.1"}
        entry = re.match(
            rf"""(?i)\s*"?{_spelt(pin.name)}"?\s*=\s*(?:\{{.*?version\s*=\s*)?["'](.*?)["']""", changed
        )
        if entry and release(entry[1].lstrip("^~=<>")):
            own = Pin(new or "", pin.kind)
            start = re.sub(rf"(?i){_spelt(pin.name)}", own.name, changed[: entry.start(1)], count=1)
            changed = f"{start}{own.version}{changed[entry.end(1) :]}" if new else ""
        if changed != (line or ""):
            lines[place] = changed if changed.partition("#")[0].strip() else None


def _is_in(line: str, pin: Pin) -> bool:
    return pin.kind == "index" or bool(re.search(_pattern(pin), line.partition("#")[0]))


def _rewritten(line: str, pin: Pin, new: str) -> str:
    """The line with its comment, its marker and, if the name stays, its spelling."""
    bare = new.partition(";")[0]
    stays = Pin(new, pin.kind).name == pin.name and pin.kind != "conda"
    size = len(pin.name)
    return re.sub(_pattern(pin), lambda old: old[0][:size] + bare[size:] if stays else bare, line, count=1)


def _pattern(pin: Pin) -> str:
    if pin.kind == "conda":
        return rf"(?<![\w.-]){re.escape(pin.text)}"
    return rf"(?i)(?<![\w.-]){_spelt(pin.name)}{_EXTRAS_AND_BOUNDS}"


def _spelt(name: str) -> str:
    return "[-_.]".join(map(re.escape, canonical(name).split("-")))
