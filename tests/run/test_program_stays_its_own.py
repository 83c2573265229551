"""Under `run --diagnose`, a program's output, terminal, signals and exit status are as without it."""

import fcntl
import os
import signal
import struct
import subprocess
import sys
import termios
from pathlib import Path

from support.environments import clean_variables

from cudadoctor.discover import program as watching
from cudadoctor.subprocesses import relay

COUNTS_SIGNALS = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN, signal.SIGTERM])
print(os.getpid(), flush=True)
while (number := signal.sigwait([signal.SIGRTMIN, signal.SIGTERM])) != signal.SIGTERM:
    print("got", flush=True)
raise SystemExit(9)
"""


def read_until(descriptor, end):
    seen = b""
    while end not in seen:
        seen += os.read(descriptor, 4096)
    return seen


def test_bytes_input_order_and_descriptors_pass_unchanged(start, tmp_path):
    script = (
        r"""exec 3>own; cat; python -c 'print("a")' >&2; printf '\377\r\0'; head -c 3000000 /dev/zero >&2"""
    )
    process = start("sh", "-c", script, stderr=subprocess.STDOUT)
    assert process.communicate(b"in")[0] == b"ina\n\xff\r\0" + bytes(3_000_000)
    assert (process.returncode, (tmp_path / "own").read_bytes()) == (0, b"")
    assert list((tmp_path / "tmp").iterdir()) == []


def test_python_starts_as_it_would_have(run, env, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/sitecustomize.py").write_text("import sys; sys.customised = True")
    env.write("count.pth", "import os; os.environ['STARTS'] = os.environ.get('STARTS', '') + '.'")
    tool = tmp_path / "my tool"
    tool.write_text(
        f"#!{env.python} -u\nimport os, sys\n"
        "print(sys.customised, sys.argv, sys.path, sys.flags)\n"
        "print(open('/proc/self/comm').read(), os.open('/', 0), os.environ['STARTS'])\n"
        "print([name for name in os.environ if 'DEBUG' in name or 'CUDADOCTOR' in name])\n"
        "print(sys.modules['sitecustomize'].__file__, flush=True)\nos.system('ls /proc/self/fd')"
    )
    tool.chmod(0o755)
    variables = {"PYTHONPATH": tmp_path / "own"}
    plain = subprocess.check_output([tool, "", "a b"], env=clean_variables(**variables), text=True)
    assert run(tool, "", "a b", **variables) == (0, plain, "")


def test_a_terminal_stays_a_terminal(start):
    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 30, 99, 0, 0))
    script = (
        "import os, signal, tty\nsignal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])\n"
        "tty.setcbreak(1)\nprint([os.isatty(n) for n in range(3)], os.get_terminal_size(2).columns)\n"
        "print(os.read(0, 1))\nprint(os.read(2, 1))\nsignal.sigwait([signal.SIGINT])\n"
        "print('again', signal.sigtimedwait([signal.SIGINT], 0.3))\nraise SystemExit(5)"
    )
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)

    def as_at_a_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    process = start("python", "-c", script, preexec_fn=as_at_a_terminal, **streams)
    assert read_until(ours, b"\n") == b"[True, True, True] 99\r\n"
    os.write(ours, b"k")  # with no Enter
    assert read_until(ours, b"\n") == b"b'k'\r\n"
    os.write(ours, b"q")  # a pager reads it from standard error
    assert read_until(ours, b"\n") == b"b'q'\r\n"
    os.write(ours, b"\x03")
    assert process.wait(60) == 5
    assert os.read(ours, 4096) == b"again None\r\n"


def test_a_signal_arrives_once_whoever_it_was_sent_to(start):
    process = start("python", "-c", COUNTS_SIGNALS)
    process.stdout.readline()
    for send in (os.kill, os.killpg, os.kill):  # this signal queues, so a second copy would show
        send(process.pid, signal.SIGRTMIN)
        assert process.stdout.readline() == b"got\n"
    process.terminate()
    assert (process.stdout.read(), process.stderr.read(), process.wait()) == (b"", b"", 9)


def test_it_stops_and_goes_on_with_its_job(start):
    # The kernel stops only a group that has a parent in its session.
    process = start("python", "-c", COUNTS_SIGNALS, start_new_session=False, preexec_fn=os.setpgrp)
    program = int(process.stdout.readline())
    process.send_signal(signal.SIGTSTP)
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    assert "stopped" in Path(f"/proc/{program}/status").read_text()
    process.send_signal(signal.SIGCONT)
    process.terminate()
    assert process.wait(60) == 9


def test_killing_us_kills_the_program(start):
    process = start(
        "sh", "-c", "echo; exec sleep 600", stdout=subprocess.PIPE, pass_fds=(pipe := os.pipe())[1:]
    )
    os.close(pipe[1])
    process.stdout.readline()
    process.kill()
    assert os.read(pipe[0], 1) == b""


def test_a_reader_that_leaves_breaks_the_programs_pipe(start):
    process = start("yes")
    process.stdout.read(10)
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (-signal.SIGPIPE, b"")


def test_a_process_that_it_leaves_behind_keeps_its_output(start):
    process = start("sh", "-c", "exec 3<&0; (read word <&3; python -c 'print(\"late\")') & echo first")
    assert process.wait(60) == 0
    assert process.communicate(b"go\n") == (b"first\nlate\n", b"")


def test_a_command_that_cannot_start_is_told_as_by_a_shell(run):
    assert run("no-such-command") == (
        127,
        "",
        "cudadoctor: cannot run no-such-command: No such file or directory",
    )


def test_a_bad_option_shows_before_the_program_runs(run):
    assert run("echo", "ran", options=("--gpu", "no such GPU"))[:2] == (2, "")


def test_only_the_ends_of_the_output_are_kept():
    kept = relay.KeptOutput()
    for chunk in (b"first", *[bytes(1 << 16)] * 100, b"last"):
        kept.add(chunk)
    content = kept.content()
    assert (content[:5], content[-4:], len(content)) == (b"first", b"last", relay.HEAD + relay.TAIL + 1)


def test_logs_and_processes_are_let_go_but_not_their_failures(monkeypatch):
    monkeypatch.setattr(watching, "MOST_LOG", 100_000)
    monkeypatch.setattr(watching, "MOST_PROCESSES", 2)
    loop = (
        "import ctypes\nfor name in ['libcufft.so.0'] + ['libc.so.6'] * 20000:\n"
        "    try: ctypes.CDLL(name)\n    except OSError: pass\nprint(flush=True)\ninput()"
    )
    with watching.program_watch("PYTHONPATH") as watch:
        variables = watch.variables(clean_variables())
        folder = Path(variables["PYTHONPATH"]).parent
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", loop], env=variables, **pipes) as looping:
            looping.stdout.readline()
            log = folder / f"loader.{looping.pid}"
            assert log.stat().st_size > 2 * watching.MOST_LOG
            watch.collect()
            assert log.stat().st_size == 0
            looping.communicate(b"\n")
        for _ in range(3):
            subprocess.run([sys.executable, "-c", ""], env=variables, check=True)
        processes = watch.processes()
        assert [path.name for path in folder.iterdir() if path.is_file()] == ["variables"]
    assert [[load.name for load in process.failed] for process in processes] == [["libcufft.so.0"], []]
