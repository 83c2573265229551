"""A package's release as the index describes it, read from the lock file that uv writes (PEP 751)."""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

import msgspec


class Release(NamedTuple):
    version: str
    uploaded: datetime | None  # not every index gives these two
    size: int | None
    is_compiled: bool


class _Wheel(msgspec.Struct, rename="kebab"):
    url: str = ""
    path: str = ""
    upload_time: datetime | None = None
    size: int | None = None

    @property
    def is_local(self) -> bool:
        return bool(self.path) or self.url.startswith("file:")


class _Package(msgspec.Struct):
    version: str = ""
    wheels: list[_Wheel] = []


class _Lock(msgspec.Struct):
    packages: list[_Package] = []


def releases_in(lock: str) -> list[Release]:
    releases = []
    for package in msgspec.toml.decode(lock, type=_Lock).packages:
        times = [wheel.upload_time for wheel in package.wheels if wheel.upload_time]
        sizes = [wheel.size or 0 for wheel in package.wheels if wheel.size or wheel.is_local]
        is_compiled = not all((wheel.url or wheel.path).endswith("-any.whl") for wheel in package.wheels)
        releases.append(
            Release(package.version, min(times, default=None), max(sizes, default=None), is_compiled)
        )
    return releases
