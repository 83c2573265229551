"""The tags of the wheels that an environment can install. It need not be the doctor's own, nor exist."""

from __future__ import annotations

import re

from packaging import tags

from cudadoctor.model.facts import Facts
from cudadoctor.model.values import release

_OLD_MANYLINUX = {"manylinux1": 5, "manylinux2010": 12, "manylinux2014": 17}
_NEWEST_GLIBC = 50  # for a target whose own is not known


def python_tag(facts: Facts) -> str:
    return "cp" + "".join(map(str, release(facts.environment.python_version)[:2]))


def platform_tags(facts: Facts) -> list[str]:
    environment, machine = facts.environment, facts.environment.machine
    if environment.platform == "win32":
        return ["win_amd64" if machine == "x86_64" else "win_arm64"]
    plain = f"{environment.platform}_{machine}"
    if environment.platform != "linux":
        return [plain]
    glibc = (*release(facts.host.libc), _NEWEST_GLIBC, _NEWEST_GLIBC)[1]
    names = [f"manylinux_2_{minor}" for minor in range(glibc + 1)]
    names += [name for name, minor in _OLD_MANYLINUX.items() if minor <= glibc]
    return [plain, *(f"{name}_{machine}" for name in names)]


def supported_tags(facts: Facts) -> set[tags.Tag]:
    python, platforms = release(facts.environment.python_version)[:2], platform_tags(facts)
    is_free_threaded = any(re.search(r"python3\.\d+t\b", path) for path in facts.environment.site_packages)
    abi = python_tag(facts) + ("t" if is_free_threaded else "")
    return {*tags.cpython_tags(python, [abi], platforms), *tags.compatible_tags(python, None, platforms)}
