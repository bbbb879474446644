"""Timing whole processes, and writing the results as Markdown."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
EXPORTER = Path(sys.executable).with_name("drift-exporter")
ENVIRONMENT = {
    **os.environ,
    "PYTHONPATH": str(ROOT),
    "DO_NOT_TRACK": "1",
    "NML_DISABLE_USAGE_LOGGING": "1",
}
_STARTED = time.monotonic()


class BenchmarkError(Exception):
    """Something failed or gave a wrong answer, so its time means nothing."""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: str

    @property
    def result(self):
        """What a worker printed last."""
        return json.loads(self.output.splitlines()[-1])


def run(*command, cwd=ROOT):
    timed = [sys.executable, "-I", "-S", Path(__file__).with_name("timed.py"), *command]
    done = subprocess.run(list(map(str, timed)), capture_output=True, text=True, cwd=cwd, env=ENVIRONMENT)
    complaints, _, figures = done.stderr.rstrip().rpartition("\n")
    if done.returncode:
        raise BenchmarkError(f"{' '.join(map(str, command))} failed:\n{complaints[-2000:]}")
    seconds, peak_bytes = map(float, figures.split())
    return Run(seconds, peak_bytes / 1e6, done.stdout)


def expect(what, found, wanted, within=0):
    if found is None or not abs(found - wanted) <= within:
        raise BenchmarkError(f"{what} is {found}, and should be {wanted}")


def note(message):
    print(f"[{time.monotonic() - _STARTED:4.0f}s] {message}", file=sys.stderr, flush=True)


def duration(seconds):
    if seconds < 0.9995:
        return f"{seconds * 1000:.3g} ms"
    return f"{seconds:.3g} s"


def memory(megabytes):
    return f"{megabytes:,.0f} MB"


def table(title, method, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    body = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    print(f"## {title}\n\n{method}\n\n{body}\n", flush=True)
