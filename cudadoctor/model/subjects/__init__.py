"""The names that a rule starts from, for each value of `for_each`. diagnose/ supplies their values.

From there a rule reaches only the fields and properties that are marked `Visible`, so the rest of a record
can change freely. After marking one, run `make docs`.
"""

from __future__ import annotations

from typing import NamedTuple

from cudadoctor.model.facts.driver import Driver, Gpu
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.frameworks import Framework, Hidden, TestStep
from cudadoctor.model.facts.host import Host
from cudadoctor.model.facts.libraries import LocatedFile, NeededFile, UndefinedSymbols
from cudadoctor.model.facts.listed import ListedRequirement
from cudadoctor.model.facts.packages import Damage, Overlap, Requirement
from cudadoctor.model.facts.toolchains import BuildFile, Toolchain
from cudadoctor.model.rules import Subject
from cudadoctor.model.subjects.joined import Compiler, Fit, GfxFit, Rival, Run, Split
from cudadoctor.model.subjects.types import BOOL, TEXT, VERSION, Type, record
from cudadoctor.model.tables.cuda import CudaRelease
from cudadoctor.model.tables.frameworks import FrameworkSpec


class Name(NamedTuple):
    type: Type
    meaning: str


FRAMEWORK = record(Framework)
VARIABLES = Type("map", TEXT, title="variables")
PACKAGE_VERSIONS = Type("map", VERSION, title="packages")

EVERYWHERE = {
    "environment": Name(record(Environment), "The Python environment"),
    "host": Name(record(Host), "The machine"),
    "driver": Name(record(Driver), "The driver and GPUs: this machine's, or the declared target's"),
    "run": Name(record(Run), "What this check is about"),
    "variables": Name(VARIABLES, "The variables that steer CUDA, by name. Any other is unknown"),
    "packages": Name(PACKAGE_VERSIONS, "The installed versions, by the package's name"),
}
OF_A_FRAMEWORK = {
    "framework": Name(FRAMEWORK, "The package that can use a GPU"),
    "parent": Name(FRAMEWORK, "For an add-on, the framework that it extends"),
    "spec": Name(record(FrameworkSpec), "What its file in `rules/frameworks` says, where it has one"),
    "oldest_driver": Name(VERSION, "The oldest driver that runs its CUDA major"),
    "unserved_gpus": Name(Type("list", TEXT), "The GPUs that this build cannot use, whatever the driver"),
    "later_gpus": Name(Type("list", TEXT), "The GPUs of a generation that came after this wheel"),
    "targets": Name(TEXT, "The architectures that its own binaries have code for"),
    "compiles_for": Name(TEXT, "The architectures that its run-time compiler knows"),
    "gfx": Name(record(GfxFit), "For a ROCm build, how its code fits the AMD GPUs"),
    "found": Name(Type("map", record(LocatedFile)), "The copy that it gets, by component"),
    "release": Name(Type("map", record(CudaRelease)), "The toolkit release of that copy, by component"),
    "ptx": Name(record(CudaRelease), "The release whose PTX it hands to the driver, if it does"),
}
_FRAMEWORK = EVERYWHERE | OF_A_FRAMEWORK
_GPU = {"gpu": Name(record(Gpu), "The GPU")}
_TOOLCHAIN = EVERYWHERE | {"toolchain": Name(record(Toolchain), "One way of building, and what it would use")}
_SYSTEM_ADVICE = Name(TEXT, "How to get it from the system's package manager, unless it is CUDA's")

NAMES: dict[Subject, dict[str, Name]] = {
    "environment": EVERYWHERE,
    "gpu": EVERYWHERE | _GPU,
    "framework": _FRAMEWORK,
    "need": _FRAMEWORK
    | {
        "need": Name(record(NeededFile), "A file that the framework needs"),
        "rival": Name(record(Rival), "Another framework that loads a different file under that name"),
        "system_advice": _SYSTEM_ADVICE,
    },
    "split": _FRAMEWORK | {"split": Name(record(Split), "Two parts of one library")},
    "unbound": _FRAMEWORK
    | {"unbound": Name(record(UndefinedSymbols), "What one binary lacks of one library")},
    "requirement": _FRAMEWORK
    | {"requirement": Name(record(Requirement), "What it asks of another Python package")},
    "code": _FRAMEWORK | _GPU | {"code": Name(record(Fit), "How one binary's code fits the GPU")},
    "compiler": _FRAMEWORK
    | _GPU
    | {"compiler": Name(record(Compiler), "What compiles its kernels for the GPU")},
    "damage": EVERYWHERE | {"damage": Name(record(Damage), "One package's damaged files")},
    "overlap": EVERYWHERE
    | {
        "overlap": Name(record(Overlap), "Two packages that record different content for the same files"),
        "newer": Name(FRAMEWORK, "Where a framework needs each package, the one on the newer CUDA"),
        "older": Name(FRAMEWORK, "The other of those two"),
    },
    "hidden": EVERYWHERE | {"hidden": Name(record(Hidden), "An installed package that Python passes over")},
    "test": EVERYWHERE
    | {
        "test": Name(record(TestStep), "One step of a live test"),
        "tested": Name(TEXT, "What the test is of"),
    },
    "listed": EVERYWHERE
    | {
        "listed": Name(record(ListedRequirement), "A line of the requirements of an application or a plug-in")
    },
    "toolchain": _TOOLCHAIN,
    "nvcc": _TOOLCHAIN
    | {
        "search": Name(
            record(NeededFile), "Where the build was not examined: the framework's own search for nvcc"
        )
    },
    "build_file": _TOOLCHAIN
    | {
        "file": Name(record(BuildFile), "Something that the build needs"),
        "clashes": Name(BOOL, "It is of a release that the build's nvcc does not work with"),
        "system_advice": _SYSTEM_ADVICE,
    },
}
# The records among them that can be absent. The others are there in every check.
OPTIONAL_RECORDS = ("parent", "spec", "gfx", "ptx", "rival", "newer", "older", "search")
