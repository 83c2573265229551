"""Share byte code between environments. Their sources are hard links, so an inode identifies one."""

import os
from contextlib import suppress
from pathlib import Path

TAG = "cpython-311"


def share(prefix, pool):
    """Give the pool the environment's byte code, and the environment what it lacks of the pool's."""
    pool.mkdir(exist_ok=True)
    pooled = set(os.listdir(pool))
    folders = [str(prefix / "lib/python3.11/site-packages")]
    for folder in folders:
        cache = Path(folder, "__pycache__")
        present = set(os.listdir(cache)) if cache.is_dir() else set()
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            elif entry.name.endswith(".py"):
                key, name = str(entry.inode()), f"{entry.name[:-3]}.{TAG}.pyc"
                if name in present and key not in pooled:
                    with suppress(FileExistsError):
                        os.link(cache / name, pool / key)
                elif key in pooled and name not in present:
                    cache.mkdir(exist_ok=True)
                    os.link(pool / key, cache / name)
