"""Tiny real packages, on a local pip index and a local conda channel."""

import base64
import functools
import hashlib
import io
import json
import re
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

OWN_PACKAGES = [f"mine{number}" for number in range(8)]  # for a user to install beside a repair


class _Noting(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        if self.command == "GET":
            self.server.asked.append(self.path)


@contextmanager
def serving(folder):
    """Over HTTP, on this machine. The server keeps the paths that it was asked for."""
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Noting, directory=folder)) as server:
        server.asked, server.address = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def publish(
    index, name, version, files=None, requires=(), script=None, uploaded=None, yanked=False, offers=()
):
    """Add a wheel to a PEP 503 folder. Its module says which build it is.

    The index `offers` nothing else, or its "metadata" (PEP 658) and its "hash".
    """
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    members = {
        f"{module}/__init__.py": f"BUILD = {version!r}\ndef main(): print(BUILD)\n",
        **(files or {}),
        f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {line}\n" for line in requires),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    if script:
        members[f"{info}/entry_points.txt"] = f"[console_scripts]\n{script} = {module}:main\n"
    members = {path: data if isinstance(data, bytes) else data.encode() for path, data in members.items()}
    rows = [f"{path},sha256={_digest(data)},{len(data)}\n" for path, data in members.items()]
    folder = index / re.sub(r"[_.]", "-", name)
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"{module}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(file, "w") as wheel:
        for path, data in {**members, f"{info}/RECORD": "".join(rows) + f"{info}/RECORD,,\n"}.items():
            wheel.writestr(path, data)
    marks = f' data-upload-time="{uploaded}T12:00:00Z" data-size="{file.stat().st_size}"' if uploaded else ""
    marks += " data-yanked" if yanked else ""
    address = file.name + (
        f"#sha256={hashlib.sha256(file.read_bytes()).hexdigest()}" if "hash" in offers else ""
    )
    if "metadata" in offers:
        file.with_suffix(".whl.metadata").write_bytes(members[f"{info}/METADATA"])
        marks += ' data-core-metadata="true"'
    file.with_suffix(".link").write_text(f'<a href="{address}"{marks}>{file.name}</a>')
    links = [path.read_text() for path in sorted(folder.glob("*.link"))]
    (folder / "index.html").write_text("<!DOCTYPE html>\n" + "\n".join(links))


def _digest(data):
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def publish_conda(channel, name, version, build="0", files=None, depends=()):
    files = {path: text.encode() for path, text in (files or {f"share/{name}": f"{version} {build}"}).items()}
    index = {"name": name, "version": version, "build": build, "build_number": 0, "depends": list(depends)}
    index |= {"subdir": "noarch", "noarch": "generic"}
    paths = [
        {
            "_path": p,
            "path_type": "hardlink",
            "sha256": hashlib.sha256(d).hexdigest(),
            "size_in_bytes": len(d),
        }
        for p, d in files.items()
    ]
    info = {"index.json": index, "paths.json": {"paths": paths, "paths_version": 1}}
    members = files | {f"info/{path}": json.dumps(document).encode() for path, document in info.items()}
    archive = channel / "noarch" / f"{name}-{version}-{build}.tar.bz2"
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, "w:bz2") as tar:
        for path, data in (members | {"info/files": "\n".join(files).encode()}).items():
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(data), 0o755
            tar.addfile(member, io.BytesIO(data))
    _list_in_repodata(archive, index)


def _list_in_repodata(archive, index):
    path, data = archive.with_name("repodata.json"), archive.read_bytes()
    repodata = (
        json.loads(path.read_text()) if path.exists() else {"info": {"subdir": "noarch"}, "packages": {}}
    )
    sums = {"md5": hashlib.md5(data).hexdigest(), "sha256": hashlib.sha256(data).hexdigest()}
    repodata["packages"][archive.name] = index | sums | {"size": len(data)}
    path.write_text(json.dumps(repodata))
