"""The names that rules see of frameworks, their GPU code and their live tests."""

from __future__ import annotations

from cudadoctor.model.facts.frameworks import ChosenBinary, Framework, TestStep
from cudadoctor.model.facts.gpu_code import GpuCode
from cudadoctor.model.facts.imports import Blame
from cudadoctor.model.facts.packages import Requirement
from cudadoctor.model.subjects.file_names import FILE, NEED, PACKAGE, SEARCH_FOLDER, UNDEFINED_SYMBOLS
from cudadoctor.model.subjects.joined import Compiler, Fit, GfxFit, Rival
from cudadoctor.model.subjects.types import BOOL, INT, TEXT, TEXTS, VERSION, Name, list_of, record
from cudadoctor.model.tables.cuda import Architecture, CudaRelease
from cudadoctor.model.tables.frameworks import FrameworkSpec

REQUIREMENT = record(
    "requirement",
    Requirement,
    name=Name(TEXT, "The package that is required"),
    specifier=Name(TEXT, "The bounds, such as `>=1.2,<2`"),
    installed=Name(PACKAGE, "That package, if it is installed"),
    met=Name(BOOL, "It is installed, within the bounds"),
    stakes=Name(TEXT, "The severity of breaking it. Absent for a bound that is not known to matter"),
    reason=Name(TEXT, "For a bound that the metadata does not declare, why it holds"),
)

BLAME = record(
    "blame",
    Blame,
    kind=Name(
        TEXT, "`mismatch`, `missing module`, `missing binary`, `variable` or `activation`, where known"
    ),
    package=Name(PACKAGE, "The package whose code failed"),
    other=Name(PACKAGE, "The package that it disagrees with, or whose file it misses"),
    bounds=Name(TEXT, "What the first declares of the other, where that is not met"),
    module=Name(TEXT, "The module that is missing"),
    variable=Name(TEXT, "A variable without which the import works"),
    place=Name(TEXT, "The file and line that failed"),
    through=Name(TEXTS, "The other frameworks whose files took part"),
)

TEST_STEP = record(
    "test step",
    TestStep,
    name=Name(TEXT, "Such as `import torch`"),
    outcome=Name(TEXT, "`pass`, `fail`, `skip` or `unknown`"),
    passed=Name(BOOL, "It passed. Unknown where it could not be judged here, as for lack of a GPU"),
    blame=Name(BLAME, "After a failure, whom its frames and modules lead to"),
    side_use=Name(BOOL, "Its failure is a note, unless `--for` names the package"),
    detail=Name(TEXT, "The error, or why it was skipped"),
    summary=Name(TEXT, "The first line of that"),
    excerpt=Name(TEXT, "Its first few lines, or the end of the output"),
    output=Name(TEXT, "After a failure, the end of what the process printed"),
    code=Name(INT, "The CUDA error code"),
    gpu=Name(INT, "For the kernel test, the index of the GPU"),
    on_gpu=Name(BOOL, "The step used a GPU"),
    busy=Name(BOOL, "It used a GPU, and failed because that is full or taken"),
)

CHOSEN_BINARY = record(
    "chosen binary",
    ChosenBinary,
    file=Name(TEXT, "The file that the package will ask for"),
    exists=Name(BOOL, "It has that file"),
    available=Name(list_of(VERSION), "The CUDA releases that it has files for"),
    forced_by=Name(TEXT, "A variable that forces the choice"),
)

FRAMEWORK = record(
    "framework",
    Framework,
    name=Name(TEXT, "Such as `torch` or `cupy`"),
    package=Name(PACKAGE, "The package that supplies it"),
    version=Name(VERSION, "That package's version"),
    label=Name(TEXT, "Its name and version"),
    module=Name(TEXT, "What it is imported as"),
    backend=Name(TEXT, "What it is built for: `cuda`, `rocm`, `cpu`, `other`, `any` or `unknown`"),
    role=Name(TEXT, "`gpu`, `either`, `incidental` or `client`, as in a framework's file"),
    known=Name(BOOL, "It has a file in `rules/frameworks`"),
    cuda=Name(VERSION, "The CUDA that it is built for: 12.4, or only 12"),
    rocm=Name(VERSION, "The ROCm that it is built for"),
    build_evidence=Name(TEXT, "The file or package that gave the backend"),
    extends=Name(TEXT, "For an add-on, the name of its framework"),
    variants=Name(TEXTS, "Every installed package that supplies the module"),
    displaces=Name(PACKAGE, "The environment's own copy, where one from outside is imported"),
    imported_through=Name(SEARCH_FOLDER, "The entry of `sys.path` that lets the outside copy win"),
    choice=Name(CHOSEN_BINARY, "For a package with one binary for each CUDA release, the one that it picks"),
    needs=Name(list_of(NEED), "The files that it links or opens"),
    unbound=Name(list_of(UNDEFINED_SYMBOLS), "The symbols that its binaries lack"),
    compiler=Name(TEXT, "The component that compiles its kernels as it runs"),
    ptx_from=Name(TEXT, "The component whose PTX goes to the driver uncompiled"),
    opens_unversioned_driver=Name(BOOL, "It tries `libcuda.so` before `libcuda.so.1`"),
    binaries=Name(TEXTS, "Its own files that it cannot do without"),
    code=Name(list_of(record("binary with GPU code", GpuCode)), "Its binaries that hold GPU code"),
    gfx=Name(TEXTS, "The AMD targets that it has code for"),
    requirements=Name(list_of(REQUIREMENT), "The requirements that matter, and any that is not met"),
    steps=Name(list_of(TEST_STEP), "The steps of its live test"),
    inferred=Name(BOOL, "No file says which of its binaries it loads"),
    uncompiled=Name(BOOL, "It should have binaries, and was installed without any"),
    examined=Name(
        TEXT, "`ran on the GPU`, `imported`, `import failed`, `files only`, `lock only` or `not examined`"
    ),
    failed=Name(BOOL, "Its live test failed, and not for a busy GPU"),
)

FRAMEWORK_SPEC = record(
    "framework file",
    FrameworkSpec,
    ptx_when=Name(TEXT, "A variable that makes it hand PTX to the driver"),
    ignores_wheels=Name(BOOL, "It never uses NVIDIA's wheels"),
    bundles_compiler=Name(BOOL, "Its compiler comes inside it"),
    skips_compiler_before=Name(VERSION, "Its search goes on past a compiler that is older than this"),
)

RIVAL = record(
    "rival",
    Rival,
    framework=Name(FRAMEWORK, "The other framework"),
    copy=Name(FILE, "The copy that it loads"),
)

CUDA_RELEASE = record(
    "CUDA release",
    CudaRelease,
    cuda=Name(VERSION, "Its version"),
    driver=Name(VERSION, "The first Linux driver that reports it"),
    ptx=Name(VERSION, "The version of its PTX"),
    gcc=Name(INT, "The newest gcc that its nvcc accepts"),
)

ARCHITECTURE = record(
    "architecture",
    Architecture,
    capability=Name(VERSION, "Such as 8.9"),
    family=Name(TEXT, "Such as `Ada`"),
    first=Name(VERSION, "The first toolkit that compiles for it"),
    last=Name(VERSION, "The last, where it has been dropped"),
    jetson=Name(BOOL, "It is a Jetson's"),
    gpus=Name(TEXTS, "Patterns for the names of its GPUs"),
)

CODE_FIT = record(
    "code",
    Fit,
    path=Name(TEXT, "The binary"),
    title=Name(TEXT, "Its file name, or the CUDA library that it is"),
    component=Name(TEXT, "Set where it is a CUDA library, and not the framework's own"),
    targets=Name(TEXT, "The architectures that it has code for"),
    runs=Name(BOOL, "It has code that the GPU can run. Unknown where the file could not be read"),
    ptx=Name(VERSION, "Where only PTX serves the GPU, the version of that PTX"),
)

GFX_FIT = record(
    "AMD code",
    GfxFit,
    served=Name(TEXTS, "The GPUs' targets that it has code for, after any override"),
    unserved=Name(TEXTS, "The others"),
    native=Name(BOOL, "With no override, every GPU would be served"),
    stand_in=Name(TEXT, "A value of HSA_OVERRIDE_GFX_VERSION that would serve the first GPU that is not"),
)

COMPILER = record(
    "compiler",
    Compiler,
    need=Name(NEED, "The compiler's library or program"),
    architecture=Name(ARCHITECTURE, "The GPU's. Absent where it is beyond the tables"),
    target=Name(ARCHITECTURE, "The one that it compiles for: the GPU's, or an older one whose cubins serve"),
)
