"""Small real ELF files, built with the C compiler, and programs that only say their version."""

import hashlib
import struct
import subprocess
from pathlib import Path

_BUILT = {}  # hundreds of tests ask for the same few libraries


def shared_library(
    path, *, defines=(), calls=(), links=(), rpath=None, runpath=None, soname=None, gpu_code=(), source=""
):
    """`links` are library files; `calls` are symbols that it needs; `gpu_code` is a list of containers."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    code = [source, *(f"int {name}(void) {{ return 0; }}" for name in defines)]
    code += [f"int {name}(void); int (*use_{name})(void) = {name};" for name in calls]
    if gpu_code:
        data = ",".join(map(str, b"".join(map(fatbin, gpu_code))))
        code.append(
            f'const unsigned char code[] __attribute__((section(".nv_fatbin"), aligned(8))) = {{{data}}};'
        )
    options = ["-Wl,--no-as-needed", "-Xlinker", f"-soname={soname or path.name}"]
    if rpath or runpath:
        tags = "--disable-new-dtags" if rpath else "--enable-new-dtags"
        options += ["-Xlinker", tags, "-Xlinker", f"-rpath={rpath or runpath}"]
    files = [Path(link) for link in links if Path(link).is_file()]
    inputs = (*code, *options, *(hashlib.sha256(file.read_bytes()).digest() for file in files))
    # A link can also be a linker's option, which may name a file that has changed.
    if inputs not in _BUILT or len(files) < len(links):
        command = ["gcc", "-shared", "-fPIC", "-x", "c", "-", "-x", "none", "-o", path, *options, *links]
        subprocess.run(command, input="\n".join(code), text=True, check=True)
        if len(files) == len(links):
            _BUILT[inputs] = path.read_bytes()
        return path
    path.write_bytes(_BUILT[inputs])
    path.chmod(0o755)
    return path


def program(path, says):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\necho '{says}'\n")
    path.chmod(0o755)
    return path


def cuda_tool(path, version):
    return program(path, f"Cuda compilation tools, release {version}, V{version}.131")


def nvcc(root, version):
    """Returns the toolkit's root."""
    cuda_tool(root / "bin/nvcc", version)
    return root


def fatbin(images):
    """One container. An image is written sm_86, sm_90a or compute_80:8.4, with the PTX version last."""
    entries = b""
    for image in images:
        name, _, isa = image.partition(":")
        number = name.partition("_")[2]
        major, minor = map(int, (isa or "1.7").split("."))
        flags = {"a": 0x100000, "f": 0x200000}.get(number[-1], 0)
        header = struct.pack(
            "<HHIQ8xHHI8xQ", 1 if isa else 2, 0x101, 64, 8, minor, major, int(number.rstrip("af")), flags
        )
        entries += header.ljust(64, b"\0") + b"payload\0"
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
