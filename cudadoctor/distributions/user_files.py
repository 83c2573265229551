"""Read the files of a user's project. Unlike the patient's files, one that cannot be read is an error."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import msgspec
import yaml

from cudadoctor.errors import DoctorError

MAX_BYTES = 64 << 20
_MAX_DEPTH = 32
# A lock's lists of files are nine tenths of it, and say nothing that is judged.
_FILE_ROW = re.compile(r'(?m)^ +\{ ?(?:url|file) = "[^\n]*\},$')
T = TypeVar("T")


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
