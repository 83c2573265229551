"""Write small DLLs: the headers, one section, and real tables of imports and exports."""

import struct

X64, ARM64 = 0x8664, 0xAA64
_FILE_OFFSET, _ADDRESS = 0x200, 0x1000


class _Section:
    def __init__(self, start):
        self.content = bytearray(start + bytes(8))

    def add(self, data):
        address = _ADDRESS + len(self.content)
        self.content += data + bytes(-len(data) % 8)
        return address

    def text(self, name):
        return self.add(name.encode() + b"\0")

    def imports(self, imports):
        rows = b""
        for dll, symbols in imports.items():
            names = [self.add(b"\0\0" + symbol.encode() + b"\0") for symbol in symbols or ["start"]]
            table = struct.pack(f"<{len(names) + 1}Q", *names, 0)
            rows += struct.pack("<5I", self.add(table), 0, 0, self.text(dll), self.add(table))
        return (self.add(rows + bytes(20)), len(rows) + 20) if rows else (0, 0)

    def exports(self, symbols):
        names = self.add(struct.pack(f"<{len(symbols)}I", *map(self.text, sorted(symbols))))
        return self.add(struct.pack("<20x2I4xI4x", len(symbols), len(symbols), names)), 40


def dll(
    path,
    imports=(),
    exports=("start",),
    machine=X64,
    section=b".rdata",
    linker=(0, 0),
    version=None,
    start=b"",
):
    """`imports` lists DLLs, or maps each to the names that it must supply. The section has `start` first."""
    data = _Section(start)
    if version:
        data.add(struct.pack("<2I4H", 0xFEEF04BD, 0x10000, version[1], version[0], 0, version[2]))
    wanted = imports if isinstance(imports, dict) else dict.fromkeys(imports)
    directories = struct.pack("<4I", *data.exports(exports), *data.imports(wanted)).ljust(128, b"\0")
    content = bytes(data.content) + bytes(-len(data.content) % _FILE_OFFSET)
    optional = struct.pack(
        "<H2B20xQII16xII44xI", 0x20B, *linker, 0x180000000, _ADDRESS, 0x200, 1 << 24, 0x200, 16
    )
    headers = (
        struct.pack("<2s58xI4sHH12xHH", b"MZ", 64, b"PE", machine, 1, 240, 0x2022)
        + optional
        + directories
        + struct.pack("<8s4I12xI", section, len(content), _ADDRESS, len(content), _FILE_OFFSET, 0x40000040)
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(headers.ljust(_FILE_OFFSET, b"\0") + content)
    return str(path)
