"""Pipelines whose stages can be signalled one by one, each run in a session and a terminal of its own.

Nothing here waits for a length of time: only for a condition, and for no longer than PATIENCE.
"""
import contextlib
import ctypes
import fcntl
import itertools
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
import termios
import time
import traceback

PATIENCE = 120
PR_SET_CHILD_SUBREAPER = 36
CLOSED_PIPE = (0, -signal.SIGPIPE)


def until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.01)
    return result


def text_of(path):
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def children(pid):
    return [int(child) for child in text_of(f"/proc/{pid}/task/{pid}/children").split()]


def has_signal(pid, which, number):
    return int(re.search(rf"^{which}:\s*(\w+)", text_of(f"/proc/{pid}/status"), re.M)[1], 16) >> number - 1 & 1


def is_childless():
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return True
    return False


class Pipeline:
    """`line` is commands joined by " | ". Stage N's messages go to the file errors.N."""

    def __init__(self, line, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL):
        self.keyboard, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
        commands = line.split(" | ")
        self.stages = []
        for n, command in enumerate(commands):
            with open(f"errors.{n}", "w") as errors:
                self.stages.append(subprocess.Popen(shlex.split(command), stdin=self.stages[-1].stdout if n else stdin, stderr=errors,
                                                    stdout=subprocess.PIPE if n + 1 < len(commands) else stdout, bufsize=0))
            if n:
                self.stages[-2].stdout.close()
        self.input, self.output = self.stages[0].stdin, self.stages[-1].stdout

    def errors(self, stage):
        return text_of(f"errors.{stage % len(self.stages)}")

    def workload(self):
        return until(lambda: children(self.stages[0].pid), "the workload")[0]

    def await_handlers(self):
        until(lambda: all(has_signal(stage.pid, "SigCgt", signal.SIGINT) for stage in self.stages), "the tools to start")

    def await_stall(self, stage):
        """Until one of its threads waits for room in a pipe."""
        tasks = f"/proc/{self.stages[stage].pid}/task"
        until(lambda: any("pipe_write" in text_of(f"{tasks}/{tid}/wchan") for tid in os.listdir(tasks)), "a full pipe")

    def ctrl_c(self):
        """Returns once the stages have taken it, so that a second one counts as another."""
        before = len(self.presses)
        os.write(self.keyboard, b"\x03")
        until(lambda: len(self.presses) > before, "the terminal")
        until(lambda: not any(stage.poll() is None and has_signal(stage.pid, "ShdPnd", signal.SIGINT) for stage in self.stages), "delivery")

    presses = []

    def finish(self):
        """The exit statuses, once no process and no temporary file is left."""
        until(lambda: None not in [stage.poll() for stage in self.stages], "the stages to end")
        until(is_childless, "the stages' own children to end")
        assert not os.listdir("tmp")
        return [stage.returncode for stage in self.stages]


def run_alone(scenario, arguments, directory):
    os.makedirs(f"{directory}/tmp")
    os.chdir(directory)
    os.environ["TMPDIR"] = os.path.abspath("tmp")
    os.setsid()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGINT, lambda *_: Pipeline.presses.append(1))
    signal.signal(signal.SIGHUP, lambda *_: None)
    try:
        scenario(*arguments)
        return 0
    except Exception:
        said = "".join(text_of(name) for name in sorted(os.listdir()) if name.startswith("errors."))
        print(f"{scenario.__name__}{arguments}:\n{traceback.format_exc()}{said}", file=sys.stderr, flush=True)
        return 1


def for_each(*choices):
    """Runs a scenario at once for each combination of arguments, side by side, each in a new subdirectory."""
    def run(scenario):
        pids = []
        for n, arguments in enumerate(itertools.product(*choices)):
            pids.append(os.fork())
            if not pids[-1]:
                os._exit(run_alone(scenario, arguments, f"{scenario.__name__}.{n}"))
        failed = [pid for pid in pids if os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT).si_status]
        for pid in failed:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
        if failed:
            sys.exit(1)
    return run
