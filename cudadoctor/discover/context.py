"""What the parts of one examination know from files. Nothing that it holds can start a process."""

from __future__ import annotations

from dataclasses import dataclass

from cudadoctor.binaries.reader import BinaryReader
from cudadoctor.discover.environment.installed import InstalledPackages
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.libraries.copies import Copies
from cudadoctor.model.tables.cuda import CudaTables


@dataclass(frozen=True)
class DiscoveryContext:
    tables: CudaTables
    patient: Patient
    binaries: BinaryReader
    packages: InstalledPackages
    copies: Copies
