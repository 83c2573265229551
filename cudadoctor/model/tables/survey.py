"""What rules/cuda/survey.yaml and hip.yaml say. Only `info`, `why` and `snapshot` read them."""

from __future__ import annotations

import re

from cudadoctor.model.tables.cuda import Search
from cudadoctor.model.values import Entry


class OnDemand(Entry, frozen=True):
    """Where a framework would look for libraries that it can do without."""

    framework: str
    search: str
    components: tuple[str, ...]


class HipLibrary(Entry, frozen=True):
    cuda: str  # the prefix of CUDA's calls
    hip: str  # and of their counterparts
    title: str
    file: str
    also_in: str | None = None


class BuildDetails(Entry, frozen=True):
    framework: str
    title: str
    probe: str


class SurveyTables(Entry, frozen=True):
    components: tuple[str, ...]
    packages: dict[str, str]
    pathfinder: dict[str, str]
    pathfinder_files: dict[str, Search]  # by the kind of file
    on_demand: tuple[OnDemand, ...]
    libraries: tuple[HipLibrary, ...]
    renamed: dict[str, str]
    build_details: BuildDetails
    hip_folders: tuple[str, ...]

    def hip_counterpart(self, call: str) -> tuple[str, HipLibrary] | None:
        """Return the name that HIP would give the call, and the library that would hold it."""
        call = re.sub(r"_v\d(?=(_64|_pt[sd][sz])?$)|_pt[sd][sz]$", "", call)
        for library in self.libraries:
            if re.match(f"{library.cuda}(?!File)[A-Z]", call):
                name = self.renamed.get(call) or library.hip + call.removeprefix(library.cuda)
                return name, next(holder for holder in self.libraries if name.startswith(holder.hip))
        return None
