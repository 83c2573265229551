"""The `__main__.py` of cudadoctor.pyz. It prepares for shiv, which unpacks and starts cudadoctor.

It must parse on any Python 3, so as to tell an old one what is needed.
"""

import os
import pkgutil
import shutil
import stat
import sys
import tempfile


def refuse(message):
    sys.stderr.write("cudadoctor: " + message + "\n")
    sys.exit(2)


def start_isolated(version, machine):
    """Start again in isolation, since the Python at hand may be the broken one, with its PYTHONPATH."""
    if os.uname().machine != machine:
        refuse("this bundle is for Linux on " + machine + "; build another with `make bundle MACHINE=...`")
    running = ".".join(map(str, sys.version_info[:2]))
    if running == version and sys.flags.isolated and sys.flags.no_site:
        return
    # An isolated Python is the one that was found below, so to look again would never end.
    other = None if sys.flags.isolated else shutil.which("python" + version)
    python = sys.executable if running == version else other
    if not python:
        refuse(
            "this bundle needs Python " + version + ", and this is " + running + ". "
            "Start it with that Python, or build another with `make bundle FOR_PYTHON=X.Y`"
        )
    os.execv(python, [python, "-I", "-S", *sys.argv])


def leave_packages_out(versions):
    """Isolate this very process: Windows has no exec, and a `._pth` file outranks -I and -S."""
    running = ".".join(map(str, sys.version_info[:2]))
    if running not in versions or "AMD64" not in sys.version or "free-threading" in sys.version:
        refuse(
            "this bundle needs the usual 64-bit Python "
            + " or ".join(versions)
            + ", and this is "
            + sys.version
            + ". Start it with such a Python, and name this one with --env"
        )
    names = ("", "Lib", "DLLs", "python" + running.replace(".", "") + ".zip")
    standard = [os.path.realpath(os.path.join(sys.base_prefix, name)).lower() for name in names]
    sys.path[1:] = [entry for entry in sys.path[1:] if os.path.realpath(entry).lower() in standard]
    # What the .pth files have imported would stand in for our own copy.
    for name, module in list(sys.modules.items()):
        if name != "__main__" and "site-packages" in str(getattr(module, "__file__", "")):
            del sys.modules[name]


def unpacking_folders():
    """Yield the folders to try, since a compute node's home is often read-only, full or missing."""
    if os.environ.get("SHIV_ROOT"):
        yield os.environ["SHIV_ROOT"]
        return
    if sys.platform == "win32":  # both are the user's own
        for folder in filter(None, (os.environ.get("LOCALAPPDATA"), tempfile.gettempdir())):
            yield os.path.join(folder, "cudadoctor")
        return
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if os.path.isabs(cache):
        yield os.path.join(cache, "cudadoctor")
    private = os.path.join(tempfile.gettempdir(), "cudadoctor-bundle-" + str(os.geteuid()))
    os.makedirs(private, 0o700, exist_ok=True)
    found = os.lstat(private)
    # Its name can be guessed, and its files will be run.
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o022:
        raise PermissionError(private + " is not this user's alone")
    yield private


def main():
    system, machine, *versions = pkgutil.get_data("_bootstrap", "target.txt").decode().split()
    if sys.platform != system:
        name = "Windows" if system == "win32" else "Linux"
        refuse("this bundle is for " + name + "; `make bundle` builds one for Linux and one for Windows")
    if system == "win32":
        leave_packages_out(versions)
    else:
        start_isolated(versions[0], machine)
    from _bootstrap import bootstrap

    failure = None
    try:
        for folder in unpacking_folders():
            os.environ["SHIV_ROOT"] = folder
            try:
                bootstrap()  # it ends the process, and cudadoctor lets no OSError out
            except OSError as error:
                failure = error
    except OSError as error:
        failure = error
    refuse("the bundle cannot be unpacked; set SHIV_ROOT to a folder that you can write to: " + str(failure))


main()
