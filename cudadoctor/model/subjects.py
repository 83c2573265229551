"""The joined records that rules are stated over, and the names that each kind of rule may use."""

from __future__ import annotations

from cudadoctor.model.facts.driver import Driver, Gpu
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.frameworks import Framework, TestStep
from cudadoctor.model.facts.host import Host
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile, UndefinedSymbols
from cudadoctor.model.facts.packages import Damage, Overlap, Requirement
from cudadoctor.model.facts.rocm import GfxFit
from cudadoctor.model.rules import Subject
from cudadoctor.model.tables.cuda import Architecture, CudaRelease
from cudadoctor.model.values import Record, VersionText


class Run(Record, frozen=True):
    build: bool  # the GPU is elsewhere
    quick: bool
    gpu_meant: bool  # a GPU is here, or --build says that there will be one
    driver_needed: bool  # here: a package needs NVIDIA's driver, or one of its GPUs is present
    gpu_users: tuple[str, ...]  # the packages that were installed for a GPU
    cuda_users: tuple[str, ...]  # those of them that need NVIDIA's driver
    unversioned_driver_users: tuple[str, ...]
    cuda_majors: tuple[int, ...]  # those that installed packages are built for
    driver_ptx: VersionText | None  # the newest PTX that the driver can compile


class Rival(Record, frozen=True):
    """Another framework that loads a different file under the same name. The first import wins."""

    framework: Framework
    copy: LocatedFile


class Split(Record, frozen=True):
    """Two files of one library family."""

    title: str
    own: NeededFile  # the one that is nearest to the environment's own
    other: NeededFile
    same_release: bool


class Fit(Record, frozen=True):
    """Whether a binary holds code for a GPU."""

    path: str
    title: str
    component: str | None
    targets: str
    runs: bool
    ptx: VersionText | None  # set where only PTX of this ISA serves the GPU


class Compiler(Record, frozen=True):
    """What compiles a framework's kernels for a GPU at run time."""

    need: NeededFile
    architecture: Architecture | None


_EVERYWHERE: dict[str, object] = {
    "environment": Environment,
    "host": Host,
    "driver": Driver,
    "run": Run,
    "variables": dict[str, str],
    "packages": dict[str, VersionText],
}
_FRAMEWORK = _EVERYWHERE | {
    "framework": Framework,
    "parent": Framework,  # the framework that an add-on extends
    "oldest_driver": VersionText,  # that runs its CUDA major
    "targets": str,  # the architectures that its own binaries have code for
    "compiles_for": str,  # the architectures that its run-time compiler knows
    "gfx": GfxFit,
    "found": dict[str, LocatedFile],  # the copy that it gets, by component
    "release": dict[str, CudaRelease],  # the toolkit release of that copy
    "ptx": CudaRelease,  # the release whose PTX it hands to the driver, if it does
}
NAMES: dict[Subject, dict[str, object]] = {
    "environment": _EVERYWHERE,
    "gpu": _EVERYWHERE | {"gpu": Gpu},
    "framework": _FRAMEWORK,
    "need": _FRAMEWORK | {"need": NeededFile, "rival": Rival},
    "split": _FRAMEWORK | {"split": Split},
    "unbound": _FRAMEWORK | {"unbound": UndefinedSymbols},
    "requirement": _FRAMEWORK | {"requirement": Requirement},
    "code": _FRAMEWORK | {"gpu": Gpu, "code": Fit},
    "compiler": _FRAMEWORK | {"gpu": Gpu, "compiler": Compiler},
    "damage": _EVERYWHERE | {"damage": Damage},
    "overlap": _EVERYWHERE | {"overlap": Overlap, "newer": Framework, "older": Framework},
    "test": _EVERYWHERE | {"test": TestStep, "tested": str},
}
