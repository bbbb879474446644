"""Finding, starting, awaiting and stopping the programs that tests run against."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

# Debian and Homebrew keep these servers off an ordinary user's PATH.
OFF_PATH = ("usr/lib/postgresql/*/bin", "usr/sbin", "opt/homebrew/opt/postgresql*/bin")


def require(program, how_to_get_it):
    """The path of a program, or of the first one found in a tuple of names. Skips the test without it."""
    names = (program,) if isinstance(program, str) else program
    folders = [str(folder) for pattern in OFF_PATH for folder in sorted(Path("/").glob(pattern))[::-1]]
    search = os.pathsep.join([os.environ.get("PATH", ""), *folders])
    for name in names:
        if found := shutil.which(name, path=search):
            return found
    pytest.skip(f"{names[0]} is not installed; get it with: {how_to_get_it}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, timeout=30, what=None, interval=0.05, ignoring=()):
    """The first true value of `condition()`. Exceptions of the `ignoring` types count as not yet."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if last := condition():
                return last
        except ignoring as error:
            last = error
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout}s for {what or condition.__name__}; last saw {last!r}")
        time.sleep(interval)


def unprivileged():
    """Popen arguments for the servers that refuse to run as root."""
    return {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


@contextmanager
def scratch_folder(name, user=None, group=None, **_):
    with tempfile.TemporaryDirectory(prefix=f"drift-{name}-", ignore_cleanup_errors=True) as folder:
        if user is not None:
            os.chown(folder, user, group)
        yield Path(folder)


def run(command, **options):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


class Server:
    """A child process on a loopback port. It stays in our process group, so Ctrl-C reaches it too."""

    stop_signal = signal.SIGTERM
    kill_signal = signal.SIGKILL
    not_ready = (OSError,)

    def __init__(self, command, folder, port, **popen_options):
        self.command = [str(part) for part in command]
        self.folder = folder
        self.port = port
        self.address = f"127.0.0.1:{port}"
        self.process = None
        self._popen_options = popen_options

    def is_ready(self):
        socket.create_connection(("127.0.0.1", self.port), timeout=1).close()
        return True

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    @property
    def log(self):
        return (self.folder / "output.log").read_text(errors="replace")

    def start(self):
        """Start, on the same port and data as before, and wait until it answers."""
        if self.running:
            return
        with (self.folder / "output.log").open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._popen_options,
            )
        try:
            wait_for(self._has_started, 180, self.command[0], interval=0.1, ignoring=self.not_ready)
        except BaseException:
            self.kill()
            raise

    def _has_started(self):
        if not self.running:
            raise RuntimeError(f"{self.command[0]} exited:\n{self.log[-4000:]}")
        return self.is_ready()

    def stop(self):
        """Shut down in good order."""
        self._end(self.stop_signal)

    def kill(self):
        """End at once, as in a crash."""
        self._end(self.kill_signal)

    def _end(self, how):
        if self.running:
            self.process.send_signal(how)
            try:
                self.process.wait(30)
            except subprocess.TimeoutExpired:
                self.process.kill()
                self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
