"""Read the files of a user's project. Unlike the patient's files, one that cannot be read is an error."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

import msgspec

from cudadoctor.errors import DoctorError

MAX_BYTES = 64 << 20
_MAX_DEPTH = 32
# A lock's lists of files are nine tenths of it, and only their names are of use.
_FILE_ROW = re.compile(r'(?m)^ +\{ ?(?:url|file) = "[^\n]*\},$')
T = TypeVar("T")
_COMMENT = re.compile(r"(?:^|\s)#(.*)")
_INCLUDE = re.compile(r"(?:-r|--requirement)[ =]*(.+)")
_CONSTRAINTS = re.compile(r"(?:-c|--constraint)[ =]*(.+)")
_LINKS = re.compile(r"(?:-f|--find-links)[ =]*(.+)")
_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
_INDEX = re.compile(r"(?:-i|--index-url|--extra-index-url)[ =]*(\S+)")


def read_user_text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DoctorError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise DoctorError(f"{path}: larger than {MAX_BYTES >> 20} MiB")
    # Windows PowerShell's `>` writes UTF-16.
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_utf16 else "utf-8-sig", "replace").replace("\r\n", "\n")


@dataclass
class TomlFile:
    path: str
    text: str

    @cached_property
    def document(self) -> dict[str, Any]:
        try:
            return msgspec.toml.decode(_FILE_ROW.sub("", self.text), type=dict[str, Any])
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise DoctorError(f"{self.path}: not valid TOML: {error}") from None

    def entries_of(self, table: str) -> Iterator[tuple[int, str]]:
        """Yield the first line inside each `[[table]]`, where a lock has the package's name, and its text.

        It goes on without end, for a file that writes its entries as inline tables.
        """
        before, *entries = re.split(rf"(?m)^[ \t]*\[\[{table}\]\][ \t]*(?:#.*)?$", self.text)
        line = before.count("\n") + 2
        for text in entries:
            yield line, text
            line += text.count("\n")
        yield from repeat((1, ""))


def yaml_document(path: str, text: str) -> object:
    """Return the YAML with every scalar as text. Aliases and deep nesting could exhaust the reader."""
    import yaml  # slow, and a check that reads a launcher has no use for it

    depth = 0
    try:
        for event in yaml.parse(text, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH or isinstance(event, yaml.AliasEvent):
                raise DoctorError(f"{path}: it may have no alias, and {_MAX_DEPTH} levels at most")
        return yaml.load(text, yaml.CBaseLoader)
    except yaml.YAMLError as error:
        raise DoctorError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None


def shaped(document: object, shape: type[T], path: str) -> T:
    try:
        return msgspec.convert(document, shape)
    except msgspec.ValidationError as error:
        raise DoctorError(f"{path}: not as its format has it: {error}") from None


class Line(NamedTuple):
    text: str  # joined with its continuations, and without its comment or its hashes
    file: str
    number: int
    comments: tuple[str, ...] = ()  # its own, and the indented ones below it

    @property
    def is_option(self) -> bool:
        return self.text.startswith("-")

    @property
    def index_address(self) -> str | None:
        match = _INDEX.fullmatch(self.text)
        return match and match[1].strip("'\"")

    @property
    def links_address(self) -> str | None:
        match = _LINKS.fullmatch(self.text)
        return match and match[1].strip("'\"")

    @property
    def constraints_path(self) -> str | None:
        """The file that `-c` names, unless that is an address."""
        match = _CONSTRAINTS.fullmatch(self.expanded().text)
        return self.path_of(match[1]) if match and "://" not in match[1] else None

    @property
    def variables(self) -> list[str]:
        return _VARIABLE.findall(self.text)

    def expanded(self) -> Line:
        """Return the line with each `${NAME}` that is set replaced, as pip does. It may hold a secret."""
        return self._replace(text=_VARIABLE.sub(lambda name: os.environ.get(name[1]) or name[0], self.text))

    def path_of(self, name: str) -> str:
        return os.path.normpath(os.path.join(os.path.dirname(self.file), name.strip("'\"")))


def lines_of(path: str, text: str) -> list[Line]:
    """Return the logical lines of a requirements file.

    https://pip.pypa.io/en/stable/reference/requirements-file-format/
    """
    lines: list[Line] = []
    is_continued = False
    for number, raw in enumerate(text.split("\n"), 1):
        content, *comment = (part.strip() for part in _COMMENT.split(raw)[:2])
        words = re.sub(r"(^|\s)--hash[ =]\S+", "", content.removesuffix("\\")).strip()
        if lines and (is_continued or (comment and not content and raw[0].isspace())):
            last = lines[-1]
            lines[-1] = last._replace(
                text=f"{last.text} {words}".strip(), comments=(*last.comments, *comment)
            )
        elif content:
            lines.append(Line(words, path, number, tuple(comment)))
        is_continued = content.endswith("\\")
    return lines


def with_includes(lines: Iterable[Line], seen: set[str] | None = None) -> Iterator[Line]:
    """Yield the lines with each `-r FILE` expanded. A file is taken once, so a circle ends."""
    seen = set() if seen is None else seen
    for line in lines:
        include = _INCLUDE.fullmatch(line.expanded().text)
        if include is None:
            yield line
            continue
        if "://" in include[1]:  # it is not shown, since it may hold a secret
            raise DoctorError(
                f"{line.file}:{line.number} includes an address. Save that file, and name the copy"
            )
        seen.add(os.path.realpath(line.file))
        path = line.path_of(include[1])
        if os.path.realpath(path) not in seen:
            seen.add(os.path.realpath(path))
            yield from with_includes(lines_of(path, read_user_text(path)), seen)
