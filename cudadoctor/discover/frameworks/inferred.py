"""The GPU packages whose loading no file in rules/frameworks describes, as their binaries and metadata show.

A package is one if it has a binary for the GPU or one that opens CUDA, requires something that only a GPU
needs, is named as a GPU build, binds CUDA, or is named by --for. A package that the user asked for, and that
only calls a GPU package, is that one's client: it is imported too, to show whether the two agree.

A binary is for the GPU if it links a CUDA library or a known framework, or holds GPU code. Until an import is
watched, only the main one is judged, because the others are often plug-ins that the package never loads.
"""

from __future__ import annotations

import glob
import itertools
import os
import re
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.binaries import fatbin
from cudadoctor.binaries.shared_object import SharedObject
from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import (
    DOCTOR,
    InstalledFramework,
    came_with_the_doctor,
    imported_from,
    with_displaced_copy,
)
from cudadoctor.discover.frameworks.opened_names import opened_for_work, unbundled_name
from cudadoctor.discover.sysroot import is_under
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.distributions.modules import main_module
from cudadoctor.files import first_names, read_text, size_of
from cudadoctor.model.facts.frameworks import Framework, Role
from cudadoctor.model.facts.packages import EDITABLE, Package, canonical
from cudadoctor.model.tables.frameworks import FrameworkSpec, Load

_MOST_WITH_CODE = 8
_MOST_TEXT = 2 << 20
_EXTENSION_MODULE = re.compile(r"\.(cpython-[\w-]+|abi3)\.so$|\.pyd$")


class _OwnBinaries:
    def __init__(
        self, owners: Sequence[Distribution], known: Sequence[InstalledFramework], context: DiscoveryContext
    ) -> None:
        self._owners, self._known, self._context = owners, known, context
        self.all: dict[str, SharedObject] = {}
        self.lost: list[str] = []  # recorded, and gone or unreadable
        for owner in owners:
            site = context.packages.site_of(owner)
            for path in owner.files:
                if not context.binaries.is_binary(path) or (
                    owner.manager == "pip" and not is_under(path, site)
                ):
                    continue
                if binary := context.binaries.read(path):
                    self.all[path] = binary
                elif not size_of(path):
                    self.lost.append(path)
        on_gpu = [path for path in self.all if self._is_for_gpu(path) and not self._is_bundled(path)]
        self.for_gpu = sorted(set(first_names(on_gpu).values()), key=self._importance, reverse=True)

    @property
    def parent(self) -> Framework | None:
        """The framework that they link."""
        return self._linked_framework(self.for_gpu)

    def open_cuda(self) -> bool:
        """Whether a binary, or a dependency's that one links, names a CUDA library to open it as it runs."""
        needed = {name for binary in self.all.values() for name in binary.needed}
        linked = (
            path for owner in self._required() for path in owner.files if os.path.basename(path) in needed
        )
        paths = itertools.chain(self._small(), linked if needed else ())
        names = (name for path in paths for name in self._context.binaries.library_names(path))
        return any(name.startswith(self._context.tables.gpu_packages.opens) for name in names)

    def _required(self) -> Iterator[Distribution]:
        """The wheels that it requires. conda's dependencies are all the system's libraries."""
        for dependency in self._owners[0].dependencies if self._owners[0].manager == "pip" else ():
            if not dependency.only_with and (other := self._context.packages.named(dependency.name)):
                yield other

    def count_openers(self) -> None:
        """Where none is for the GPU, take the binaries that name a library for computing."""
        if not self.for_gpu:
            openers = (path for path in self._small() if self._opened(path) and not self._is_bundled(path))
            self.for_gpu = sorted(openers, key=self._importance, reverse=True)

    def _small(self) -> Iterator[str]:
        """Its own binaries whose texts are quickly read."""
        for path, binary in self.all.items():
            _, size = binary.sections.get(".rodata", (0, 0))
            if size < _MOST_TEXT and not os.path.dirname(path).endswith(".libs"):
                yield path

    def _opened(self, path: str) -> list[str]:
        return [name for _, name in opened_for_work(path, self._context)]

    def role(self) -> Role:
        main = self.for_gpu[0]
        # libx.so and libx.so.1 are names of one library, so only what comes before counts.
        own = {_without_suffix(path): path for path in self.all if not self._is_bundled(path)}
        stem = _without_suffix(main)
        is_linked = any(self.all[main].soname in binary.needed for binary in self.all.values())

        has_siblings = any(other != stem and are_siblings(other, stem, self._context) for other in own)
        largest = max(size_of(path) or 0 for path in own.values() if path == main or path not in self.for_gpu)
        is_plug_in = not is_linked and (size_of(main) or 0) < largest
        if has_siblings or is_plug_in or self._is_special(main):
            return "incidental"
        has_cpu_twin = not is_linked and any(_is_cpu_twin(other, stem) for other in own)
        if self.parent or (self._links_cuda(main) and not has_cpu_twin):
            return "gpu"
        return "either"

    def applied_to(self, installed: InstalledFramework) -> InstalledFramework:
        """The package with a spec that loads its main binary, so that discovery treats it like any other."""
        framework, spec = replace(installed.framework, inferred=True), installed.spec
        optional = installed.own_files(*spec.optional_files)
        ranked = sorted(self.for_gpu, key=lambda path: path in optional)
        # With evidence, its file has found a reason why the backend is unknown.
        if framework.backend == "unknown" and not framework.build_evidence:
            signs = (self._links_cuda, self._has_kernels, self._opened)
            is_for_cuda = bool(ranked) and any(sign(ranked[0]) for sign in signs)
            cuda = self._cuda_major(ranked[0]) if is_for_cuda else None
            framework = replace(framework, backend="cuda" if is_for_cuda else "any", cuda=cuda)
        if not ranked:
            # With none left to read, what is gone may have been all its GPU code.
            lost = () if framework.role == "client" else tuple(map(glob.escape, self.lost))
            spec = replace(spec, loads=(*spec.loads, Load(files=lost)))
            return replace(installed, framework=framework, spec=spec)

        main = ranked[0]
        is_optional = main in optional or self.role() == "incidental"

        evidence = framework.build_evidence or os.path.relpath(main, installed.folder)
        load = Load(files=(glob.escape(main),), severity="info" if is_optional else "error")
        with_code = [glob.escape(path) for path in ranked if self._has_kernels(path)][:_MOST_WITH_CODE]
        preloads = self._preloads(main, reads_texts=not framework.known)
        spec = replace(spec, loads=(*preloads, load, *spec.loads), code=spec.code or tuple(with_code))
        framework = replace(framework, build_evidence=evidence)
        return replace(installed, framework=framework, spec=spec, gpu_binaries=tuple(ranked))

    def _importance(self, path: str) -> tuple[bool, int, str]:
        return not self._is_special(path), size_of(path) or 0, path

    def _is_special(self, path: str) -> bool:
        """Whether the binary serves only one architecture, or another vendor."""
        table, name = self._context.tables.imports, os.path.join(*path.split(os.sep)[-2:])
        return bool(re.search(table.one_architecture, name) or re.search(table.other_back_ends, name))

    def _is_for_gpu(self, path: str) -> bool:
        return bool(self._linked_framework([path])) or self._links_cuda(path) or self._has_kernels(path)

    def _linked_framework(self, paths: Sequence[str]) -> Framework | None:
        for path, installed in itertools.product(paths, self._known):
            pattern = installed.spec.extended_through
            if pattern and any(re.match(pattern, name) for name in self.all[path].needed):
                return installed.framework
        return None

    def _links_cuda(self, path: str) -> bool:
        driver = self._context.tables.host.driver.library
        needed = self.all[path].needed
        return driver in needed or any(map(self._context.copies.component_of, needed))

    def _has_kernels(self, path: str) -> bool:
        return fatbin.SECTION in self.all[path].sections

    def _is_bundled(self, path: str) -> bool:
        """Whether it is one of CUDA's own libraries, perhaps under the name that auditwheel gave it."""
        return self._context.copies.component_of(unbundled_name(os.path.basename(path))) is not None

    def _cuda_major(self, path: str) -> str | None:
        for name in self.all[path].needed:
            plain_name = re.sub(r"-[0-9a-f]{8}(\.so\.\d+).*", r"\1", name)
            if major := self._context.copies.major_by_name(plain_name):
                return str(major)
        majors = set(filter(None, map(self._context.copies.major_by_name, self._opened(path))))
        return str(majors.pop()) if len(majors) == 1 else None

    def _preloads(self, path: str, *, reads_texts: bool) -> list[Load]:
        """A preload of NVIDIA's wheels, where the package's Python code shows signs of loading them."""
        linked = [self._context.copies.component_of(name) for name in self.all[path].needed]
        components = tuple(component.name for component in linked if component and component.releases)
        names = tuple(self._opened(path)) if reads_texts else ()
        if not (components or names) or self._owners[0].manager != "pip":
            return []
        signs = re.compile(self._context.tables.preload_signs)
        # A wheel that only holds a back end is loaded by the package whose name it extends.
        wholes = [other for other in self._required() if self._owners[0].name.startswith(f"{other.name}-")]
        for file in (file for owner in (self._owners[0], *wholes) for file in owner.all_files()):
            if file.endswith(".py") and signs.search(read_text(file) or ""):
                return [Load(components=components, names=names, search="wheels", preload="always")]
        return []


def with_inferred_binaries(
    known: Sequence[InstalledFramework], context: DiscoveryContext
) -> list[InstalledFramework]:
    completed = []
    for installed in known:
        if installed.spec.says_what_it_loads:
            completed.append(installed)
        else:
            completed.append(_OwnBinaries(installed.own_packages, known, context).applied_to(installed))
    return completed


def are_siblings(path: str, other: str, context: DiscoveryContext) -> bool:
    """Whether they are builds of one binary for several versions or GPUs, of which a package picks one."""
    difference = re.compile(context.tables.imports.one_architecture + r"|[\d_]")
    return difference.sub("", path) == difference.sub("", other)


def _without_suffix(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, name.partition(".so")[0])


def _is_cpu_twin(path: str, gpu_binary: str) -> bool:
    """Whether it has "cpu" where the other has "cuda", below the folder that holds them both."""
    shared = len(os.path.commonpath([path, gpu_binary]))
    return path != gpu_binary and path[shared:] == gpu_binary[shared:].replace("cuda", "cpu")


def unlisted_frameworks(
    known: Sequence[InstalledFramework], requested: Collection[str], context: DiscoveryContext
) -> Iterator[InstalledFramework]:
    taken = {DOCTOR}
    for installed in known:
        taken.update(installed.framework.variants)
        # conda packs a program's libraries apart from its modules. A framework's stay the framework's.
        taken.update(library.name for library in _libraries_of(installed.distributions[0], context))
    main = [installed.framework for installed in known]
    plain = []
    # A whole comes before its parts, whose names are longer.
    for distribution in sorted(context.packages.all, key=lambda distribution: distribution.name):
        if distribution.name in taken or (distribution.manager == "conda" and not distribution.top_modules):
            continue
        parts = [*_namesakes_of(distribution, context), *_libraries_of(distribution, context)]
        owners = (distribution, *(part for part in dict.fromkeys(parts) if part.name not in taken))
        taken.add(distribution.name)
        if context.tables.is_infrastructure(distribution.name) and not _binds_cuda(owners):
            continue
        binaries = _OwnBinaries(owners, known, context)
        if not distribution.package.required_by or _needs_cuda(distribution, context):
            binaries.count_openers()
        parent = binaries.parent or _required_framework(distribution, known, context)
        is_requested = any(canonical(owner.name) in requested for owner in owners)
        role = _role(distribution, binaries, parent, context) or ("either" if is_requested else None)
        if role:
            taken.update(owner.name for owner in owners if owner.manager == "pip")
            installed = binaries.applied_to(_as_framework(owners, binaries, parent, role, context))
            main.append(installed.framework)
            yield installed
        elif not (distribution.package.required_by or distribution.package.irreplaceable == EDITABLE):
            plain.append((owners, binaries))
    called = {f.package.name for f in main if f.role in ("gpu", "either") and f.backend != "cpu"}
    for owners, binaries in plain:
        if called and _required(owners[0], "|".join(map(re.escape, called)), context):
            yield binaries.applied_to(_as_framework(owners, binaries, None, "client", context))


def _role(
    distribution: Distribution, binaries: _OwnBinaries, parent: Framework | None, context: DiscoveryContext
) -> Role | None:
    package, table = distribution.package, context.tables.gpu_packages
    if context.tables.is_infrastructure(package.name):
        return "incidental"
    if binaries.for_gpu:
        return binaries.role()
    if package.irreplaceable == EDITABLE:
        return None  # the user's own project, whose import may do anything
    if re.fullmatch(table.named, package.name) or _needs_cuda(distribution, context):
        return "either"
    if package.required_by:
        return None
    if binaries.open_cuda() or _is_cpu_variant(package):
        return "either"
    return "client" if parent else None


def _is_cpu_variant(package: Package) -> bool:
    """conda-forge starts a build's name so where the package has GPU builds too."""
    return package.build.startswith("cpu")


def _as_framework(
    owners: Sequence[Distribution],
    binaries: _OwnBinaries,
    parent: Framework | None,
    role: Role,
    context: DiscoveryContext,
) -> InstalledFramework:
    environment, distribution = context.patient.environment, owners[0]
    modules = (
        main_module(owner, environment.sys_path, next(iter(binaries.for_gpu), None)) for owner in owners
    )
    module = next(filter(None, modules), "")
    spec = FrameworkSpec(
        name=distribution.name,
        source="its files",
        module=module,
        packages=(),
        extends=parent.name if parent else None,
        tight={parent.package.name: "warning"} if parent and role != "client" else {},
    )
    framework = Framework(
        name=spec.name,
        package=replace(distribution.package, requires=distribution.requires),
        module=module,
        backend="cpu" if role == "either" and _is_cpu_variant(distribution.package) else "unknown",
        role=role,
        known=False,
        extends=spec.extends,
        variants=tuple(owner.name for owner in owners),
    )
    site = context.packages.site_of(distribution)
    copies = [other for other in context.packages.all if other.name == distribution.name]
    framework = with_displaced_copy(
        framework, copies, (module and imported_from(module, environment)) or site, context
    )
    prefix = os.path.realpath(environment.prefix)
    return InstalledFramework(framework, spec, (distribution,), site, prefix, tuple(owners[1:]))


def _binds_cuda(owners: Sequence[Distribution]) -> bool:
    has_module = any(_EXTENSION_MODULE.search(path) for owner in owners for path in owner.files)
    return has_module and not came_with_the_doctor(owners[0])


def _required(distribution: Distribution, pattern: str, context: DiscoveryContext) -> list[str]:
    named = [dependency for dependency in distribution.dependencies if re.fullmatch(pattern, dependency.name)]
    return [dependency.name for dependency in named if dependency.applies(context.patient.environment)]


def _needs_cuda(distribution: Distribution, context: DiscoveryContext) -> bool:
    table = context.tables.gpu_packages
    names = _required(distribution, f"{table.requires}|{context.tables.infrastructure}", context)
    return any(not re.fullmatch(table.not_for_computing, name) for name in names)


def _required_framework(
    distribution: Distribution, known: Sequence[InstalledFramework], context: DiscoveryContext
) -> Framework | None:
    """The framework that it requires. One that the user asked for may only be named for it, or offer it."""
    bases = [installed for installed in known if installed.spec.clients]
    bases.sort(key=lambda installed: (installed.framework.backend == "cpu", installed.spec.clients))
    names = {
        installed.spec.name: "|".join((*installed.spec.packages, *installed.spec.conda))
        for installed in bases
    }
    found = [installed for installed in bases if _required(distribution, names[installed.spec.name], context)]
    if not (found or distribution.package.required_by):
        words, extras = distribution.name.split("-"), context.tables.gpu_packages.extras_for_developers
        offered = [
            dependency.name
            for dependency in distribution.dependencies
            if not all(re.search(extras, extra) for extra in dependency.only_with)
        ]
        found = [installed for installed in bases if installed.spec.module in words]
        found += [
            installed
            for installed in bases
            if any(re.fullmatch(names[installed.spec.name], name) for name in offered)
        ]
    return found[0].framework if found else None


def _namesakes_of(distribution: Distribution, context: DiscoveryContext) -> list[Distribution]:
    """The wheels that it is split into, as nixl is into nixl-cu12: they bear its name, and it brings them."""
    parts = [distribution]
    for part in parts:
        for dependency in part.dependencies:
            is_namesake = dependency.name.startswith(f"{distribution.name}-")
            other = context.packages.named(dependency.name) if is_namesake else None
            if other and other not in parts and dependency.applies(context.patient.environment):
                parts.append(other)
    return parts[1:]


def _libraries_of(distribution: Distribution, context: DiscoveryContext) -> list[Distribution]:
    """The conda packages for CUDA that it requires, and that have no Python module of their own."""
    if distribution.manager != "conda":
        return []
    libraries = []
    for dependency in distribution.dependencies:
        other = context.packages.named(dependency.name)
        is_cudas_own = context.tables.is_infrastructure(dependency.name)
        if other and not is_cudas_own and _needs_cuda(other, context) and not other.top_modules:
            libraries.append(other)
    return libraries
