"""The Visual C++ runtime, as one package gets it on Windows."""

from __future__ import annotations

from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.values import Record, VersionText, Visible


class Shortfall(Record, frozen=True):
    """A copy of `msvcp140.dll` that is too old for a DLL."""

    copy: Visible[LocatedFile]  # That copy
    needed_by: Visible[str]  # The DLL
    built_with: Visible[VersionText]  # The MSVC that linked the DLL
    # What the copy lacks. Absent where it would crash on the DLL's mutexes
    symbol: Visible[str | None] = None
    module: Visible[str | None] = None  # For another package's copy, the module that loads it


class CppRuntime(Record, frozen=True):
    needed_by: Visible[str]  # The first DLL that imports it
    missing: Visible[tuple[str, ...]] = ()  # Its files that are not found
    found: Visible[LocatedFile | None] = None  # The `msvcp140.dll` that loads
    shortfall: Visible[Shortfall | None] = None  # Present where that one is too old
    better: Visible[LocatedFile | None] = None  # Then Windows' own copy, if that would do
    is_loose: Visible[bool] = False  # The old copy lies in the environment's folder, and no package owns it
    rivals: tuple[Shortfall, ...] = ()

    @property
    def rival(self) -> Visible[Shortfall | None]:
        """Another package's copy that is too old, and wins if that package is imported first."""
        return self.rivals[0] if self.rivals else None
