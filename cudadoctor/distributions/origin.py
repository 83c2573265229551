"""Whether a pip package could be had again from an index, which a repair must know before it replaces one."""

from __future__ import annotations

import os
import re

from cudadoctor.distributions.metadata import Distribution
from cudadoctor.files import read_text
from cudadoctor.model.facts.packages import EDITABLE, FROM_A_FILE, FROM_AN_INDEXES_SOURCE

# Local labels of builds that an index serves. Any other marks a vendor's or the user's own build.
_PUBLIC_LABEL = re.compile(r"cpu|cu\d+|rocm[\d.]+|xpu")


def why_irreplaceable(distribution: Distribution, wheels_only: str) -> str | None:
    """Return why no index could give the package again, or None if one could.

    `wheels_only` matches the packages whose makers publish no source to build from.
    """
    record = distribution.record
    if distribution.came_from_conda:
        return "conda's own build"
    if record.endswith(".egg-info"):
        return "installed by its setup.py"

    origin = read_text(os.path.join(record, "direct_url.json"))
    if origin:
        if re.search(r'"editable": *true', origin):
            return EDITABLE
        return FROM_A_FILE if '"archive_info"' in origin else "built from a folder or a repository"

    label = distribution.package.version.partition("+")[2]
    if label:
        return None if _PUBLIC_LABEL.fullmatch(label) else "a vendor's own build"

    # An index takes no plain linux wheel, though some makers rename theirs and leave the tag inside.
    has_plain_tag = re.search(r"(?m)^Tag: .*-linux_", read_text(os.path.join(record, "WHEEL")) or "")
    if has_plain_tag and not re.fullmatch(wheels_only, distribution.name):
        return FROM_AN_INDEXES_SOURCE
    return None
