"""How a project's manifest names a further index."""

from __future__ import annotations

import re
from urllib.parse import urlsplit


def index_name(address: str) -> str:
    """Return pytorch-cu126 for https://download.pytorch.org/whl/cu126, as the tools' guides have it."""
    parts = urlsplit(address)
    site = (parts.hostname or "").split(".")[-2:-1]
    return re.sub(r"[^a-z0-9]+", "-", "-".join([*site, parts.path.rstrip("/").rpartition("/")[2]]).lower())
