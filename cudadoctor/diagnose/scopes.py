"""The values behind the names that model/subjects declares."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from cudadoctor.diagnose.gpu_code import compiler_range, gfx_fit, later_gpus, targets, unserved_gpus
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.libraries import NeededFile
from cudadoctor.model.subjects.joined import Rival, Run, Split
from cudadoctor.model.subjects.types import TABLES
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import major_of


def common_scope(facts: Facts, gpu_users: set[str], tables: CudaTables) -> dict[str, object]:
    users = [framework for framework in facts.frameworks if framework.name in gpu_users]
    on_cuda = [framework for framework in users if framework.backend == "cuda"]
    on_rocm = facts.amd_only or any(framework.backend == "rocm" for framework in users)
    driver_release = tables.cuda_release(facts.driver.cuda)
    run = Run(
        build=facts.build,
        quick=facts.quick,
        lock=facts.lock,
        gpu_expected=facts.gpu_expected,
        driver_needed=not facts.build and (bool(on_cuda) or (facts.gpu_expected and not on_rocm)),
        gpu_users=tuple(framework.name for framework in users if framework.backend != "cpu"),
        cuda_users=tuple(framework.name for framework in on_cuda if not framework.extends),
        unversioned_driver_users=tuple(f.name for f in on_cuda if f.opens_unversioned_driver),
        cuda_majors=tuple(filter(None, (major_of(framework.cuda) for framework in on_cuda))),
        driver_ptx=driver_release.ptx if driver_release else None,
    )
    return {
        TABLES: tables,
        "environment": facts.environment,
        "host": facts.host,
        "driver": facts.driver,
        "run": run,
        "variables": facts.variables,
        "packages": {package.name: package.version for package in reversed(facts.packages)},
    }


def framework_scope(framework: Framework, facts: Facts, tables: CudaTables) -> dict[str, object]:
    found = {n.component: n.found for n in reversed(framework.needs) if n.component and n.found}
    releases = {name: tables.cuda_release(copy.version) for name, copy in found.items()}
    first_release = tables.cuda_release(f"{major_of(framework.cuda)}.0")
    if facts.build:
        gfx = gfx_fit(framework.gfx, facts.driver.gpus, None, tables.host.amd)
    else:
        gfx = gfx_fit(framework.gfx, facts.host.rocm.gpus, facts.host.rocm.override, tables.host.amd)
    return {
        "framework": framework,
        "parent": facts.framework(framework.extends),
        "spec": tables.framework(framework.name),
        "oldest_driver": first_release.driver if first_release else None,
        "unserved_gpus": unserved_gpus(framework, facts.driver.gpus, tables),
        "later_gpus": later_gpus(framework, facts.driver.gpus, tables, is_locked=facts.lock),
        "targets": targets(code for code in framework.code if not code.component),
        "compiles_for": compiler_range(found.get(framework.compiler or ""), tables),
        "gfx": gfx,
        "found": found,
        "release": releases,
        "ptx": releases.get(framework.ptx_from or ""),
    }


def system_advice(need: NeededFile, facts: Facts, tables: CudaTables) -> str | None:
    component = tables.components.get(need.component or "")
    if need.resolved is not False or (component and component.releases):
        return None
    return tables.host.system_packages.advice(facts.host.package_manager, need.name, need.title)


def rival_of(need: NeededFile, others: list[Framework]) -> Rival | None:
    if need.found is None:
        return None
    for other in others:
        for theirs in other.needs:
            if theirs.name == need.name and theirs.found and theirs.found.size != need.found.size:
                return Rival(other, theirs.found)
    return None


def splits_of(needs: Iterable[NeededFile], tables: CudaTables) -> Iterator[Split]:
    families: dict[tuple[str, str], list[NeededFile]] = defaultdict(list)
    for need in needs:
        component = tables.components.get(need.component or "")
        if component and component.family and need.found and not need.other_major:
            interface = need.name.rpartition(".")[2]
            families[component.family, interface].append(need)
    for (title, _), members in families.items():
        own, *others = sorted(members, key=lambda need: need.displaced)
        for other in others:
            yield Split(title, own, other)
