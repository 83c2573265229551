"""The names that rules see of packages and their files."""

from __future__ import annotations

from cudadoctor.model.facts.imports import Hidden
from cudadoctor.model.facts.libraries import DeadEnd, LocatedFile, NeededFile, SearchDir, UndefinedSymbols
from cudadoctor.model.facts.packages import Damage, Overlap, Package
from cudadoctor.model.subjects.joined import Split
from cudadoctor.model.subjects.types import BOOL, INT, TEXT, TEXTS, VERSION, Name, list_of, record

PACKAGE = record(
    "package",
    Package,
    name=Name(TEXT, "In lower case and with hyphens for pip; as it stands for conda"),
    version=Name(VERSION, "Its version"),
    manager=Name(TEXT, "`pip` or `conda`"),
    location=Name(TEXT, "Its site-packages folder, or conda's prefix"),
    build=Name(TEXT, "conda's build string"),
    irreplaceable=Name(TEXT, "Why it could not be had again, such as `an editable install`"),
    requires=Name(TEXTS, "Its requirements, as written. Kept only for frameworks"),
    required_by=Name(TEXTS, "The installed packages that depend on it"),
    label=Name(TEXT, "Its name and version"),
)

FILE = record(
    "file",
    LocatedFile,
    path=Name(TEXT, "Its whole path"),
    folder=Name(TEXT, "The folder that holds it"),
    name=Name(TEXT, "Its name without the folder"),
    size=Name(INT, "In bytes"),
    owner=Name(PACKAGE, "The package of this environment that it belongs to"),
    version=Name(VERSION, "Its version, where that could be read"),
    cuda_major=Name(INT, "The CUDA major that it is for, where that could be read"),
    root=Name(TEXT, "The toolkit that holds it, as CUDA_HOME would name it"),
    via=Name(TEXT, "The step of the search that finds it, such as `RPATH`, `LD_LIBRARY_PATH` or `system`"),
    variable=Name(TEXT, "The variable that steers the search to it, or `/etc/ld.so.preload`"),
    entry=Name(TEXT, "That variable's entry, as it is written"),
    entry_shared=Name(BOOL, "That entry also supplies a library that nothing else does"),
    preloaded=Name(BOOL, "`LD_PRELOAD` or `/etc/ld.so.preload` loads it ahead of any search"),
    label=Name(TEXT, "Its path, and who put it there"),
)

SEARCH_FOLDER = record(
    "search folder",
    SearchDir,
    via=Name(TEXT, "The step of the search"),
    folder=Name(TEXT, "The folder"),
    variable=Name(TEXT, "The variable that names it"),
    entry=Name(TEXT, "That variable's entry, as it is written"),
)

DEAD_END = record(
    "dead end",
    DeadEnd,
    variable=Name(TEXT, "The variable that ends the search"),
    value=Name(TEXT, "Its value"),
    exists=Name(BOOL, "The folder that it names is there"),
)

NEED = record(
    "need",
    NeededFile,
    name=Name(TEXT, "The file's name, such as `libcufft.so.11`"),
    title=Name(TEXT, "What people call it, such as `cuFFT`"),
    kind=Name(TEXT, "`library`, `bitcode`, `headers` or `tool`"),
    component=Name(TEXT, "Its name in `rules/cuda/components.yaml`"),
    compiles=Name(BOOL, "It is part of a compiler that the framework runs"),
    stakes=Name(TEXT, "The worst severity of going without it"),
    purpose=Name(TEXT, "What it is needed for"),
    needed_by=Name(TEXT, "The binary that links or opens it"),
    cuda_major=Name(INT, "The CUDA major that it must be for. Absent where any will do"),
    minimum=Name(VERSION, "The oldest version that will do"),
    searched=Name(list_of(SEARCH_FOLDER), "The whole search order"),
    looked_in=Name(TEXTS, "The steps of that order, by name"),
    found=Name(FILE, "The copy that the framework gets"),
    resolved=Name(BOOL, "A copy is found. Unknown where the loader could not be asked"),
    doubt=Name(TEXT, "Why the search has no answer"),
    load_error=Name(TEXT, "The loader's refusal of the copy that it found"),
    other_major=Name(BOOL, "The found copy is known to be for another major. Never unknown"),
    same_name=Name(BOOL, "The found copy has the name that was asked for"),
    installed=Name(FILE, "A fitting copy that a package of the environment owns"),
    elsewhere=Name(FILE, "A fitting copy outside the environment"),
    unreachable=Name(FILE, "A copy that would do, though the search misses it"),
    others=Name(list_of(FILE), "Every copy that does not win, of any major"),
    other_majors=Name(TEXTS, "Up to two of those that are for another major, in words"),
    displaced=Name(BOOL, "The environment has its own copy, and a different one wins"),
    own_version=Name(VERSION, "`installed.version`, cut to as many numbers as `found.version` has"),
    recorded_by=Name(PACKAGE, "A package that lists the file, though it is gone"),
    dead_end=Name(DEAD_END, "A variable that ends the search at a folder without the file"),
    path_variable=Name(TEXT, "A variable that can add a folder to the search"),
    root_variable=Name(TEXT, "A variable that can point the search at a toolkit"),
    side_use=Name(BOOL, "Its faults are notes where the package only came as a dependency"),
    sees_wheels=Name(BOOL, "A wheel, once installed, would be found"),
)

UNDEFINED_SYMBOLS = record(
    "undefined symbols",
    UndefinedSymbols,
    requester=Name(FILE, "The binary that needs them"),
    symbols=Name(TEXTS, "The symbols or symbol versions"),
    examples=Name(TEXT, "The first of them, and how many more there are"),
    supplier=Name(
        TEXT, "Who should supply them: `cuda`, `framework`, `system`, another `library`, or `unknown`"
    ),
    provider=Name(FILE, "The library that loads and lacks them"),
    library=Name(TEXT, "That library's file name"),
    component=Name(TEXT, "Its name in `rules/cuda/components.yaml`"),
    better=Name(FILE, "Another copy of it, which has them"),
    stakes=Name(TEXT, "The worst severity of going without the binary"),
)

SPLIT = record(
    "split",
    Split,
    title=Name(TEXT, "The library that comes in parts, such as `cuDNN`"),
    own=Name(NEED, "The part that is nearest to the environment's own"),
    other=Name(NEED, "Another part"),
    own_release=Name(VERSION, "The first three numbers of `own`'s version, or unknown"),
    other_release=Name(VERSION, "The same for `other`"),
    versions_known=Name(BOOL, "Both could be read"),
)

DAMAGE = record(
    "damage",
    Damage,
    package=Name(PACKAGE, "The package that records the files"),
    files=Name(TEXTS, "The first few of them"),
    count=Name(INT, "How many there are"),
    listing=Name(TEXT, "Both, in words"),
    state=Name(TEXT, "Of the first: `gone`, `empty` or `cut short`"),
    needed_by=Name(TEXTS, "The frameworks that cannot do without one of them"),
)

OVERLAP = record(
    "overlap",
    Overlap,
    wanted=Name(PACKAGE, "The package whose files should be on disk"),
    intruder=Name(PACKAGE, "The other package that records them"),
    files=Name(TEXTS, "The largest of the shared libraries and tools"),
    count=Name(INT, "How many there are"),
    listing=Name(TEXT, "Both, in words"),
    overwritten=Name(BOOL, "The intruder's files are on disk"),
    on_disk=Name(PACKAGE, "The one whose files are on disk; absent in a lock file"),
    needed_by=Name(TEXTS, "The frameworks that need the wanted package"),
    intruder_needed_by=Name(TEXTS, "The frameworks that need the intruder"),
)


HIDDEN = record(
    "hidden package",
    Hidden,
    package=Name(PACKAGE, "The environment's own"),
    path=Name(TEXT, "What Python finds first"),
    needed_by=Name(TEXTS, "The frameworks that need the package"),
    hider=Name(PACKAGE, "The copy that wins. Absent for a file or folder in the current one"),
    through=Name(SEARCH_FOLDER, "The entry of `sys.path` that holds that copy"),
)
