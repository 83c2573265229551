"""The names that a rule starts from, for each value of `for_each`. diagnose/ supplies their values."""

from __future__ import annotations

from cudadoctor.model.rules import Subject
from cudadoctor.model.subjects.file_names import DAMAGE, FILE, HIDDEN, NEED, OVERLAP, SPLIT, UNDEFINED_SYMBOLS
from cudadoctor.model.subjects.framework_names import (
    CODE_FIT,
    COMPILER,
    CUDA_RELEASE,
    FRAMEWORK,
    FRAMEWORK_SPEC,
    GFX_FIT,
    REQUIREMENT,
    RIVAL,
    TEST_STEP,
)
from cudadoctor.model.subjects.host_names import DRIVER, ENVIRONMENT, GPU, HOST, RUN
from cudadoctor.model.subjects.toolchain_names import BUILD_FILE, TOOLCHAIN
from cudadoctor.model.subjects.types import BOOL, TEXT, TEXTS, VERSION, Name, Type

VARIABLES = Type("map", TEXT, title="variables")
PACKAGE_VERSIONS = Type("map", VERSION, title="packages")

EVERYWHERE = {
    "environment": Name(ENVIRONMENT, "The Python environment"),
    "host": Name(HOST, "The machine"),
    "driver": Name(DRIVER, "The driver and GPUs: this machine's, or the declared target's"),
    "run": Name(RUN, "What this check is about"),
    "variables": Name(VARIABLES, "The variables that steer CUDA, by name. Any other is unknown"),
    "packages": Name(PACKAGE_VERSIONS, "The installed versions, by the package's name"),
}
OF_A_FRAMEWORK = {
    "framework": Name(FRAMEWORK, "The package that can use a GPU"),
    "parent": Name(FRAMEWORK, "For an add-on, the framework that it extends"),
    "spec": Name(FRAMEWORK_SPEC, "What its file in `rules/frameworks` says, where it has one"),
    "oldest_driver": Name(VERSION, "The oldest driver that runs its CUDA major"),
    "unserved_gpus": Name(TEXTS, "The GPUs that this build cannot use, whatever the driver"),
    "targets": Name(TEXT, "The architectures that its own binaries have code for"),
    "compiles_for": Name(TEXT, "The architectures that its run-time compiler knows"),
    "gfx": Name(GFX_FIT, "For a ROCm build, how its code fits the AMD GPUs"),
    "found": Name(Type("map", FILE), "The copy that it gets, by component"),
    "release": Name(Type("map", CUDA_RELEASE), "The toolkit release of that copy, by component"),
    "ptx": Name(CUDA_RELEASE, "The release whose PTX it hands to the driver, if it does"),
}
_FRAMEWORK = EVERYWHERE | OF_A_FRAMEWORK
_GPU = {"gpu": Name(GPU, "The GPU")}
_TOOLCHAIN = EVERYWHERE | {"toolchain": Name(TOOLCHAIN, "One way of building, and what it would use")}
_SYSTEM_ADVICE = Name(TEXT, "How to get it from the system's package manager, unless it is CUDA's")

NAMES: dict[Subject, dict[str, Name]] = {
    "environment": EVERYWHERE,
    "gpu": EVERYWHERE | _GPU,
    "framework": _FRAMEWORK,
    "need": _FRAMEWORK
    | {
        "need": Name(NEED, "A file that the framework needs"),
        "rival": Name(RIVAL, "Another framework that loads a different file under that name"),
        "system_advice": _SYSTEM_ADVICE,
    },
    "split": _FRAMEWORK | {"split": Name(SPLIT, "Two parts of one library")},
    "unbound": _FRAMEWORK | {"unbound": Name(UNDEFINED_SYMBOLS, "What one binary lacks of one library")},
    "requirement": _FRAMEWORK | {"requirement": Name(REQUIREMENT, "What it asks of another Python package")},
    "code": _FRAMEWORK | _GPU | {"code": Name(CODE_FIT, "How one binary's code fits the GPU")},
    "compiler": _FRAMEWORK | _GPU | {"compiler": Name(COMPILER, "What compiles its kernels for the GPU")},
    "damage": EVERYWHERE | {"damage": Name(DAMAGE, "One package's damaged files")},
    "overlap": EVERYWHERE
    | {
        "overlap": Name(OVERLAP, "Two packages that record different content for the same files"),
        "newer": Name(
            FRAMEWORK, "Where each package has a framework that needs it, the one on the newer CUDA"
        ),
        "older": Name(FRAMEWORK, "The other of those two"),
    },
    "hidden": EVERYWHERE | {"hidden": Name(HIDDEN, "An installed package that Python passes over")},
    "test": EVERYWHERE
    | {"test": Name(TEST_STEP, "One step of a live test"), "tested": Name(TEXT, "What the test is of")},
    "toolchain": _TOOLCHAIN,
    "nvcc": _TOOLCHAIN
    | {"search": Name(NEED, "Where the build was not examined: the framework's own search for nvcc")},
    "build_file": _TOOLCHAIN
    | {
        "file": Name(BUILD_FILE, "Something that the build needs"),
        "clashes": Name(BOOL, "It is of a release that the build's nvcc does not work with"),
        "system_advice": _SYSTEM_ADVICE,
    },
}
# The records among them that can be absent. The others are there in every check.
OPTIONAL_RECORDS = ("parent", "spec", "gfx", "ptx", "rival", "newer", "older", "search")
