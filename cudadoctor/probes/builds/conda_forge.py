"""Make a prefix of conda-forge's packages with py-rattler. Its arguments: the prefix and the specs."""

import asyncio
import sys


async def create(prefix: str, *specs: str) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(*sys.argv[1:]))
