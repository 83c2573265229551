"""Run one command on Linux so that it leaves nothing behind. runner.py starts `main` in a Python of its own.

The descriptor's file holds the request, and then takes the report. The command is a child of this process,
which adopts its orphans, and kills them all when the command ends, on SIGTERM, or when the doctor dies.
Every probe pays for this script's start, so it imports as little as it can.
"""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]
import ctypes
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NoReturn

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_READ_ONLY, _NO_EXEC, _REMOUNT, _BIND, _RECURSIVE, _SLAVE = 1, 8, 32, 0x1000, 0x4000, 0x80000
_KEPT_FLAGS = 14  # nosuid, nodev and noexec, which statvfs and mount number alike
_ON_PARENTS_DEATH, _DUMPABLE, _SUBREAPER, _NO_NEW_PRIVILEGES = 1, 4, 36, 38
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
# Landlock's rights: to write a file; to make, remove and move entries; and from version 3, to truncate.
_WRITE, _CHANGE_ENTRIES, _TRUNCATE = 0x2, 0x3FF0, 0x4000
# Version 1 refuses every move between two folders, which Triton and uv need.
_OLDEST_LANDLOCK = 2
_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | str | bytes | None) -> int:
    words = [os.fsencode(word) if isinstance(word, str) else word for word in arguments]
    result: int = _libc[function](*(ctypes.c_long(word) if isinstance(word, int) else word for word in words))
    if result < 0:
        raise OSError(ctypes.get_errno(), function)
    return result


def set_if_offered(option: int, value: int) -> None:
    """gVisor lacks some options of a process. The doctor still kills the command's process group there."""
    _libc.prctl(*map(ctypes.c_long, (option, value, 0, 0, 0)))


def is_under(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


def is_protected(path: str, request: dict[str, Any]) -> bool:
    """The innermost folder decides, since a scratch folder can lie in a protected one, and the reverse."""
    around = [folder for folder in (*request["writable"], *request["protected"]) if is_under(path, folder)]
    return bool(around) and max(around, key=len) not in request["writable"]


def under_overlays(request: dict[str, Any]) -> str:
    """Lay memory over each protected folder. One that takes no overlay becomes read-only."""
    _enter_namespace()
    mounts = [path for path in _mount_points() if is_protected(path, request)]
    paths = sorted({*request["protected"], *request["writable"], *mounts})
    # Opened first, since an overlay hides what is mounted beneath it.
    real = {path: _handle(path) for path in paths}
    layers = os.path.join(request["writable"][0], ".layers")
    os.makedirs(layers, exist_ok=True)
    call("mount", "tmpfs", layers, "tmpfs", 0, "mode=700")
    layers = _handle(layers)
    overlaid: dict[str, bool] = {}
    isolation = "overlay"
    for number, path in enumerate(paths):
        outer = max((folder for folder in overlaid if is_under(path, folder)), key=len, default=None)
        if path in request["writable"]:
            overlaid[path] = False
            if outer:
                call("mount", real[path], path, None, _BIND | _RECURSIVE, None)
        elif path in mounts or not (outer and overlaid[outer]):
            flags = os.statvfs(real[path]).f_flag
            takes_writes = os.path.isdir(real[path]) and not flags & _READ_ONLY
            overlaid[path] = takes_writes and _overlay(real[path], path, f"{layers}/{number}", flags)
            if not overlaid[path]:
                call("mount", real[path], path, None, _BIND | _RECURSIVE, None)
                call("mount", None, path, None, _REMOUNT | _BIND | _READ_ONLY | flags & _KEPT_FLAGS, None)
                isolation = "read-only" if takes_writes else isolation
    os.chdir(os.getcwd())  # or relative paths would still lead beneath the overlay
    return isolation


def _enter_namespace() -> None:
    user, group = os.geteuid(), os.getegid()
    # In a user namespace, root would lose its right to read the files of others.
    call("unshare", _NEW_MOUNTS | (_NEW_USERS if user else 0))
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items() if user else ():
        with open(f"/proc/self/{name}", "wb") as file:
            file.write(text.encode())
    call("mount", None, "/", None, _RECURSIVE | _SLAVE, None)


def _mount_points() -> Iterator[str]:
    with open("/proc/self/mountinfo", "rb") as file:
        for line in file:
            first, *escaped = line.split(b" ")[4].split(b"\\")
            path = os.fsdecode(first + b"".join(bytes([int(part[:3], 8)]) + part[3:] for part in escaped))
            if os.path.exists(path):  # a later mount may hide it
                yield path


def _handle(path: str) -> str:
    """A name for what lies at the path now. It also has no comma or colon to confuse a mount's options."""
    return f"/proc/self/fd/{os.open(path, os.O_PATH)}"


def _overlay(real: str, path: str, layer: str, flags: int) -> bool:
    status = os.stat(real)
    os.makedirs(f"{layer}/work")
    os.mkdir(f"{layer}/upper")
    os.chmod(f"{layer}/upper", status.st_mode & 0o7777)
    _libc.chown(f"{layer}/upper".encode(), status.st_uid, status.st_gid)  # only root can, and needs to
    layers = f"lowerdir={real},upperdir={layer}/upper,workdir={layer}/work"
    # The first lets a folder be renamed, and is refused in a user namespace, which needs the second.
    for options in (f"{layers},redirect_dir=on", f"{layers},userxattr"):
        try:
            call("mount", "overlay", path, "overlay", flags & _NO_EXEC, options)
        except OSError:
            continue
        return True
    return False


def under_landlock(request: dict[str, Any]) -> str:
    version = call("syscall", _CREATE_RULESET, None, 0, 1)
    if version < _OLDEST_LANDLOCK:
        raise OSError("Landlock is too old")
    on_files = _WRITE | (_TRUNCATE if version > _OLDEST_LANDLOCK else 0)
    on_folders = on_files | _CHANGE_ENTRIES
    rules = call("syscall", _CREATE_RULESET, on_folders.to_bytes(8, sys.byteorder), 8, 0)
    for top in ("/", *request["writable"]):
        for path in _unprotected(top, request):
            try:
                descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            except OSError:
                continue  # gone meanwhile, or closed to this user anyway
            rights = on_folders if os.path.isdir(f"/proc/self/fd/{descriptor}") else on_files
            rule = rights.to_bytes(8, sys.byteorder) + descriptor.to_bytes(4, sys.byteorder)
            call("syscall", _ADD_RULE, rules, 1, rule, 0)
            os.close(descriptor)
    call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    call("syscall", _RESTRICT_SELF, rules, 0)
    return "read-only"


def _unprotected(path: str, request: dict[str, Any]) -> Iterator[str]:
    """Landlock can only allow. So a folder on the way to a protected one gives its other entries."""
    if is_protected(path, request) or os.path.islink(path):
        return
    if not any(folder != path and is_under(folder, path) for folder in request["protected"]):
        yield path
    elif os.access(path, os.R_OK):
        for name in os.listdir(path):
            yield from _unprotected(os.path.join(path, name), request)


def start(request: dict[str, Any], mask: set[int]) -> tuple[int, str, int]:
    """Return the command's process, its isolation, and the errno with which it could not be started."""
    # Each way gets a new process, since one that fails half way cannot be taken back.
    ways = (under_landlock, under_overlays) if request["links_files"] else (under_overlays, under_landlock)
    for isolate in (*ways, None) if request["protected"] else (None,):
        reader, writer = os.pipe()
        child = os.fork()
        if child == 0:
            try:
                os.write(writer, (isolate(request) if isolate else "none").encode())
                _become(request, mask, writer)
            finally:
                os._exit(0)
        os.close(writer)
        with open(reader, "rb") as pipe:
            isolation, _, error = pipe.read().decode().partition(" ")
        if isolation:
            break
        os.waitpid(child, 0)
    return child, isolation, int(error or 0)


def _become(request: dict[str, Any], mask: set[int], errors: int) -> None:
    set_if_offered(_ON_PARENTS_DEATH, signal.SIGKILL)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
        signal.signal(number, signal.SIG_DFL)
    try:
        if request["command"]:
            os.execve(request["program"], request["command"], request["variables"])
    except OSError as error:
        os.write(errors, f" {error.errno}".encode())


def wait_for(child: int) -> int:
    """Return its wait status, or that of a kill where we are told to stop."""
    while signal.sigwait({signal.SIGCHLD, signal.SIGTERM}) == signal.SIGCHLD:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                return ended[1]
    return int(signal.SIGKILL)


def kill_descendants() -> list[str]:
    """Return their names. Each one's children become ours as it dies."""
    names: list[str] = []
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for child, name in _children():
                    names.append(name)
                    os.kill(child, signal.SIGKILL)
                signal.sigtimedwait({signal.SIGCHLD}, 0.1)
    except (ChildProcessError, PermissionError):
        return names


def _children() -> Iterator[tuple[int, str]]:
    for entry in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{entry}/stat", "rb") as file:
                name, _, rest = file.read().partition(b"(")[2].rpartition(b") ")
        except OSError:
            continue
        if rest and int(rest.split()[1]) == os.getpid():
            yield int(entry), name.decode(errors="replace")


def end_as(status: int) -> NoReturn:
    if os.WIFSIGNALED(status):
        number = os.WTERMSIG(status)
        set_if_offered(_DUMPABLE, 0)
        _libc.signal(number, None)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {number})
        os.kill(os.getpid(), number)
    os._exit(os.WEXITSTATUS(status))


def main(argument: str) -> None:
    descriptor = int(argument)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD, signal.SIGTERM})
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.set_inheritable(descriptor, False)
    request = marshal.loads(os.pread(descriptor, os.fstat(descriptor).st_size, 0))
    os.ftruncate(descriptor, 0)
    set_if_offered(_SUBREAPER, 1)
    set_if_offered(_ON_PARENTS_DEATH, signal.SIGTERM)
    if os.getppid() != request["doctor"]:
        return
    child, isolation, error = start(request, mask)
    status = wait_for(child)
    os.pwrite(descriptor, marshal.dumps((isolation, error, kill_descendants())), 0)
    end_as(status)
