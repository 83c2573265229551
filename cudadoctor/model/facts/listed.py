"""The lines of the requirements files of an application and its plug-ins, against what is installed."""

from __future__ import annotations

from cudadoctor.model.facts.packages import Package
from cudadoctor.model.values import Record, Severity, Visible


class ListedRequirement(Record, frozen=True):
    owner: Visible[str]  # The application's name, or the plug-in's folder, such as `custom_nodes/masks`
    file: Visible[str]  # The requirements file
    line: Visible[int]  # The number of its line there
    requirement: Visible[str]  # What the line asks for, without its marker
    name: Visible[str] = ""  # The package. Empty for an address that names none
    specifier: Visible[str] = ""  # The bounds, such as `>=1.2,<2`
    installed: Visible[Package | None] = None  # That package, or one with the same modules
    met: Visible[bool] = False  # An install of the line would leave it in place
    too_old: Visible[bool] = False  # Only a later release of it meets the line
    of_plug_in: Visible[bool] = False  # A plug-in lists it, and not the application
    optional: Visible[bool] = False  # A comment says that the program runs without it
    elsewhere: Visible[str | None] = None  # Where it comes from, if not from the user's own index
    fights: Visible[str | None] = None  # What an install of the line would do to the GPU stack
    further: Visible[str | None] = None  # The sources that its file adds to the user's own index

    @property
    def place(self) -> Visible[str]:
        """The file and the line."""
        return f"{self.file}:{self.line}"

    @property
    def severity(self) -> Severity:
        """The worst that a finding about it can be. The application starts without its plug-ins."""
        if self.fights:
            return "warning"
        if self.installed:
            return "warning" if self.too_old and not (self.of_plug_in or self.optional) else "info"
        return "warning" if self.of_plug_in or self.elsewhere else "error"
