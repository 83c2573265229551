"""What the parts of one examination share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from cudadoctor.discover.environment.installed import InstalledPackages
from cudadoctor.discover.environment.locate import Patient
from cudadoctor.discover.libraries.copies import Copies
from cudadoctor.discover.loader.glibc import GlibcLoader
from cudadoctor.discover.probing import Prober
from cudadoctor.model.tables.cuda import CudaTables

Progress = Callable[[str], None]


@dataclass(frozen=True)
class DiscoveryContext:
    tables: CudaTables
    patient: Patient
    prober: Prober
    loader: GlibcLoader
    inventory: InstalledPackages
    copies: Copies
