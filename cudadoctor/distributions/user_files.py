"""Read the files of a user's project. Unlike the patient's files, one that cannot be read is an error."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import msgspec
import yaml

from cudadoctor.errors import DoctorError

MAX_BYTES = 64 << 20
_MAX_DEPTH = 32
# A lock's lists of files are nine tenths of it, and say nothing that is judged.
_FILE_ROW = re.compile(r'(?m)^ +\{ ?(?:url|file) = "[^\n]*\},$')
T = TypeVar("T")
_COMMENT = re.compile(r"(?:^|\s)#(.*)")
_INCLUDE = re.compile(r"(?:-r|--requirement)[ =]*(.+)")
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

    def lines_of(self, table: str) -> list[int]:
        """Return the first line inside each `[[table]]`, where a lock has the package's name."""
        return [n + 2 for n, line in enumerate(self.text.split("\n")) if line.strip() == f"[[{table}]]"]


def yaml_document(path: str, text: str) -> object:
    """Return the YAML with every scalar as text. Aliases and deep nesting could exhaust the reader."""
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
        include = _INCLUDE.fullmatch(line.text)
        if include is None:
            yield line
            continue
        seen.add(os.path.realpath(line.file))
        path = os.path.normpath(os.path.join(os.path.dirname(line.file), include[1].strip("'\"")))
        if os.path.realpath(path) not in seen:
            seen.add(os.path.realpath(path))
            yield from with_includes(lines_of(path, read_user_text(path)), seen)
