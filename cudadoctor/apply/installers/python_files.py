"""The files that a repair puts beside an embedded Python, which no installer manages."""

from __future__ import annotations

import hashlib
import http.client
import io
import tarfile
import urllib.request
import zipfile
from pathlib import Path, PurePosixPath

from cudadoctor.apply.system.failures import RepairError
from cudadoctor.model.actions import AddHeaders, CopyRuntime

_FOLDERS = ("include", "libs")
_SECONDS, _MOST_BYTES = 30, 64 << 20


def files_of(action: AddHeaders | CopyRuntime, prefix: Path) -> dict[Path, bytes]:
    if isinstance(action, CopyRuntime):
        source = Path(action.source)
        return {prefix / source.name: source.read_bytes()}
    files = _headers_and_libraries(_downloaded(action))
    return {prefix / name: content for name, content in files.items() if not (prefix / name).exists()}


def _downloaded(action: AddHeaders) -> bytes:
    try:
        with urllib.request.urlopen(action.address, timeout=_SECONDS) as answer:
            content: bytes = answer.read(_MOST_BYTES)
    except (OSError, http.client.HTTPException) as error:
        raise RepairError(
            f"{action.address} could not be had: {error}. Copy the folders include and libs of a full "
            f"Python {action.python} beside this one's python.exe yourself."
        ) from error
    if hashlib.sha256(content).hexdigest() != action.sha256:
        raise RepairError(f"{action.address} gave a file with another checksum than conda-forge's")
    return content


def _headers_and_libraries(package: bytes) -> dict[PurePosixPath, bytes]:
    """A .conda file is a zip archive, and the installed files are one tar archive in it."""
    import zstandard

    files = {}
    with zipfile.ZipFile(io.BytesIO(package)) as outer:
        [inner] = [name for name in outer.namelist() if name.startswith("pkg-")]
        stream = zstandard.ZstdDecompressor().stream_reader(outer.open(inner))
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                path = PurePosixPath(member.name)
                if member.isfile() and path.parts[0] in _FOLDERS and (file := archive.extractfile(member)):
                    files[path] = file.read()
    return files
