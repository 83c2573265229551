"""Load the command line once, then run it in a forked child for each request. forks.py is the other end.

Usage: fork_server.py DESCRIPTOR, of a socket. A request comes with the child's three standard streams. The
answers are the child's process id, and later its exit status.
"""

import gc
import importlib
import json
import os
import socket
import sys

LONGEST_REQUEST = 1 << 20


def preload():
    """Only what no argument, variable or environment can change."""
    import typer

    from cudadoctor.catalog import load_cuda_tables, load_rules
    from cudadoctor.catalog.on_demand import load_survey_tables
    from cudadoctor.cli.app import COMMANDS
    from cudadoctor.diagnose import prepare

    commands = (f"cudadoctor.cli.{name}" for name in COMMANDS.values())
    for module in (*commands, "cudadoctor.snapshots", "packaging.requirements"):
        importlib.import_module(module)
    load_cuda_tables(sys.platform)
    load_survey_tables()
    prepare(load_rules())

    # typer imports much of itself only when it reads an option.
    def nothing(text: str = ""):
        pass

    app = typer.Typer()
    app.command()(nothing)
    app(["--text", "any"], standalone_mode=False)
    gc.freeze()


def serve(channel):
    """Returns only in a child."""
    while True:
        request, streams, *_ = socket.recv_fds(channel, LONGEST_REQUEST, 3)
        if not request:
            sys.exit()
        child = os.fork()
        if not child:
            return json.loads(request), streams
        for stream in streams:
            os.close(stream)
        channel.send(b"%d" % child)
        channel.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def take_on(request, streams):
    """Become what `python -m cudadoctor` would be. Our own streams are pipes too, so their objects fit."""
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["cwd"])
    os.umask(request["umask"])
    # Python itself sets this one as it starts in the C locale.
    coerced = {"LC_CTYPE": os.environ["LC_CTYPE"]} if "LC_CTYPE" in os.environ else {}
    os.environ.clear()
    os.environ.update(request["variables"] | coerced)
    sys.path.insert(0, os.getcwd())
    sys.argv[1:] = request["arguments"]


if __name__ == "__main__":
    del sys.path[0]  # this folder
    preload()
    with socket.socket(fileno=int(sys.argv[1])) as channel:
        request, streams = serve(channel)
    take_on(request, streams)
    importlib.import_module("cudadoctor.__main__")
