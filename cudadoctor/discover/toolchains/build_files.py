"""Look for a build's headers, link libraries and programs, in the folders that its compilers search."""

from __future__ import annotations

import glob
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from cudadoctor.discover import sysroot
from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.libraries.copies import headers_version
from cudadoctor.discover.sysroot import is_under
from cudadoctor.files import matching
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.facts.toolchains import BuildFile, releases_clash
from cudadoctor.model.tables.toolchains import BuildFileSpec, Recipe


def named_program(alternatives: str, variables: dict[str, str]) -> tuple[str | None, list[str]]:
    """The variable of `$CC|gcc|clang` that is set, if any, and the names to look for."""
    choices = alternatives.split("|")
    for variable in (choice[1:] for choice in choices if choice.startswith("$")):
        # As in CC="ccache gcc -m64".
        if words := [word for word in variables.get(variable, "").split() if not word.startswith("-")]:
            is_one_path = os.path.isfile(variables[variable])
            return variable, [variables[variable] if is_one_path else words[-1]]
    return None, [choice for choice in choices if not choice.startswith("$")]


def find_program(alternatives: str, variables: dict[str, str]) -> LocatedFile | None:
    variable, names = named_program(alternatives, variables)
    for name in names:
        if path := shutil.which(name, path=variables.get("PATH")):
            return LocatedFile(path, variable=variable)
    return None


@dataclass(frozen=True)
class BuildFiles:
    recipe: Recipe
    context: DiscoveryContext
    driver: LocatedFile | None
    major: int | None
    root: str | None = None
    nvcc: LocatedFile | None = None

    @property
    def _is_from_wheels(self) -> bool:
        return bool(self.nvcc and self.nvcc.owner and self.nvcc.owner.manager == "pip")

    def all(self) -> Iterator[BuildFile]:
        for name in self.recipe.needs:
            spec = self.context.tables.toolchains.files[name]
            if (spec.only_in_wheels and not self._is_from_wheels) or (
                spec.supplier == "driver" and not self.driver
            ):
                continue
            yield self.find(name, spec)

    def find(self, name: str, spec: BuildFileSpec) -> BuildFile:
        folders = self._folders(name, spec)
        if spec.kind == "package":
            package = self.context.packages.named(name)
            found = LocatedFile(package.package.location, owner=package.package) if package else None
        elif spec.kind == "tool" and not spec.only_in_wheels:
            variables = self.context.patient.variables
            variable, names = named_program(name, variables)
            found, name, folders = find_program(name, variables), names[0], [variable or "PATH"]
        else:
            found = self._first(name, folders)
        if found and spec.same_release:
            found = self._with_release(found, spec)
        title = spec.title or name
        spare = None if found else self._spare(name, spec)
        return BuildFile(
            name, title, spec.kind, spec.supplier, found, spare, spec.same_release, tuple(folders)
        )

    def _folders(self, name: str, spec: BuildFileSpec) -> list[str]:
        table = self.context.tables.toolchains
        if spec.only_in_wheels:
            return self._expanded([f"{{nvcc}}/{spec.only_in_wheels}"])
        if spec.kind == "library":
            return self._expanded([*self.recipe.libraries, "-L", *table.libraries])
        if spec.kind != "headers":
            return []
        own = table.nvcc_includes if spec.for_nvcc else ()
        if spec.supplier == "system":
            return self._expanded(["{python}", "-I", *table.includes])
        return self._expanded([*self.recipe.includes, *own, "-I", *table.includes])

    def _expanded(self, templates: Sequence[str]) -> list[str]:
        """The folders that the templates name. `-I` and `-L` stand for those flags in the variables."""
        patient, folders = self.context.patient, []
        values = {
            "root": self.root,
            "nvcc": self.nvcc and self.nvcc.root,
            "driver": self.driver and self.driver.folder,
            "python": patient.environment.include,
        }
        for template in templates:
            if template.startswith("$"):
                folders += patient.path_entries(template[1:])
            elif template.startswith("-"):
                flags = " ".join(
                    patient.variables.get(name, "") for name in self.context.tables.toolchains.flags
                )
                folders += re.findall(rf"(?:^|\s){template}\s*(\S+)", flags.replace("-isystem", "-I"))
            elif template.startswith("/"):
                folders += sorted(glob.glob(sysroot.located(template)))
            else:
                key, _, rest = template[1:].partition("}")
                if base := values[key]:
                    folders += matching(base, rest[1:]) if "*" in rest else [base + rest]
        return list(dict.fromkeys(filter(None, folders)))

    def _first(self, name: str, folders: Sequence[str]) -> LocatedFile | None:
        paths = (os.path.join(folder, name) for folder in folders)
        path = next(filter(os.path.isfile, paths), None)
        return self.context.copies.describe(self.context.copies.real.file(path)) if path else None

    def _with_release(self, copy: LocatedFile, spec: BuildFileSpec) -> LocatedFile:
        if spec.component == "headers":
            return replace(copy, version=headers_version(copy.folder))
        wheel = self.context.tables.wheel_for(spec, self.major)
        package = self.context.packages.named(wheel.wheel) if wheel and wheel.wheel else None
        if package and self._is_from_wheels and is_under(copy.path, package.package.location):
            return replace(copy, owner=package.package, version=package.package.version)
        return copy

    def _spare(self, name: str, spec: BuildFileSpec) -> LocatedFile | None:
        if spec.supplier == "driver":
            return self.driver
        if spec.supplier != "cuda" or spec.for_nvcc or spec.only_in_wheels:
            return None
        release = self.context.tables.wheel_for(spec, self.major)
        in_wheels = []
        if release and release.folder:
            for site in self.context.patient.environment.site_packages:
                in_wheels.append(os.path.join(site, os.path.dirname(release.folder)))
        roots = [*self._expanded(["{nvcc}", "{nvcc}/targets/*"]), *in_wheels]
        if spec.kind == "headers":
            # CUDA 13's wheels share one folder, which would bring the runtime's headers along.
            folders = [os.path.join(root, "include") for root in roots]
            nvcc = self.nvcc.version if self.nvcc else None
            return self._first(
                name, [folder for folder in folders if not releases_clash(headers_version(folder), nvcc)]
            )
        folders = [os.path.join(root, "lib") for root in roots]
        return self._first(release.file, folders) if release else None
