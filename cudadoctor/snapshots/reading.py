"""Read a snapshot, which may hold anything. It is only ever data."""

from __future__ import annotations

import json
import re
import sys
from typing import Any

import msgspec

from cudadoctor.errors import DoctorError
from cudadoctor.model.survey import KIND, SCHEMA, Snapshot
from cudadoctor.snapshots.migrations import from_schema_1

MAX_BYTES = 32 << 20
_MAKE_ONE = "make one with `cudadoctor snapshot > FILE`"
# A job's log has the scheduler's or the shell's own lines around the document.
_START = re.compile(rf'\{{\s*"kind":\s*"{KIND}"')
_OUR_JSON = re.compile(rf'\A\s*\{{\s*"schema":|"kind":\s*"{KIND}"|"chosen_by":')
_LONG_NUMBER = re.compile(r"\d(?<!\d\d)\d{4000}")  # int() refuses a version such as this


def load_snapshot(path: str) -> Snapshot:
    """Return the snapshot in that file, or for `-` on standard input."""
    return snapshot_in(path, read_given(path))


def is_meant_as_snapshot(text: str) -> bool:
    """Return whether it is one, a damaged one or another command's JSON, and so no pasted text."""
    return bool(_START.search(text) or _OUR_JSON.search(text)) or _is_only_an_opening(text)


def snapshot_in(path: str, text: str) -> Snapshot:
    text = text.rstrip("\ufffd\r\n\t ")
    document = _document(path, text)
    _check_head(path, document)
    try:
        snapshot = from_schema_1(document) if document["schema"] == 1 else msgspec.convert(document, Snapshot)
    except (msgspec.ValidationError, UnicodeError, RecursionError) as error:
        raise DoctorError(f"{path}: the snapshot is damaged: {str(error)[:300]}") from None
    if not snapshot.facts.environment.site_packages:
        raise DoctorError(f"{path}: the snapshot is damaged: it names no site-packages")
    if _LONG_NUMBER.search(text):
        raise DoctorError(f"{path}: the snapshot is damaged: it holds a number that is too long")
    return snapshot


def read_given(path: str) -> str:
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DoctorError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise DoctorError(f"{path}: larger than {MAX_BYTES >> 20} MiB, which is the limit for a snapshot")
    # Windows PowerShell's `>` writes UTF-16.
    return data.decode(json.detect_encoding(data), errors="replace")


def _document(path: str, text: str) -> Any:
    if not text:
        raise DoctorError(f"{path}: the file is empty; {_MAKE_ONE}")
    start = _START.search(text)
    try:
        if not start:
            return json.loads(text)
        document, end = json.JSONDecoder().raw_decode(text, start.start())
    except (ValueError, RecursionError) as error:
        raise DoctorError(f"{path}: {_complaint(text, error, bool(start))}") from None
    if _START.search(text, end):
        raise DoctorError(f"{path}: holds more than one snapshot; give each machine a file of its own")
    return document


def _is_only_an_opening(text: str) -> bool:
    start = "".join(text.lstrip()[:100].split()).rstrip("\ufffd")
    return bool(start) and f'{{"kind":"{KIND}"'.replace(" ", "").startswith(start)


def _complaint(text: str, error: Exception, is_ours: bool) -> str:
    if not is_ours and _is_only_an_opening(text):
        return "the snapshot is cut short"
    if not is_ours:
        return f"not a snapshot, as it is not JSON; {_MAKE_ONE}"
    if not isinstance(error, json.JSONDecodeError):
        return "the snapshot is damaged: it nests too deep, or holds a number that is too long"
    if error.msg.startswith("Unterminated") or re.fullmatch(r"[\w\\.-]{0,6}", text[error.pos :]):
        return f"the snapshot is cut short, at line {error.lineno}"
    return f"the snapshot is damaged at line {error.lineno}: {error.msg}"


def _check_head(path: str, document: Any) -> None:
    if not isinstance(document, dict) or document.get("kind") != KIND:
        is_report = isinstance(document, dict) and "schema" in document
        what = "another command's JSON, and" if is_report else "JSON, but"
        raise DoctorError(f"{path}: {what} not a snapshot; {_MAKE_ONE}")
    schema = document.get("schema")
    if type(schema) is not int or schema < 1:
        raise DoctorError(f"{path}: the snapshot is damaged: it has no schema number")
    if schema > SCHEMA:
        raise DoctorError(
            f"{path}: the snapshot has schema {schema}, newer than the {SCHEMA} that this cudadoctor reads; "
            "upgrade cudadoctor"
        )
