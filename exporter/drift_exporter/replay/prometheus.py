"""A throwaway Prometheus on loopback answers queries about files of history."""

import http.client
import json
import shutil
import socket
import subprocess
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

from drift_exporter.errors import DriftError, InputError

Labels = tuple[tuple[str, str], ...]
Samples = dict[Labels, list[tuple[int, str]]]

_HOST = "127.0.0.1"
_POINTS_PER_QUERY = 10_000
_PATIENCE_SECONDS = 300


def find_program(name: str) -> str:
    if found := shutil.which(name):
        return found
    raise DriftError(
        f"backtest runs the rules in Prometheus, and {name} is not on PATH. Both prometheus and promtool "
        "come with `apt-get install prometheus`, with `brew install prometheus`, and in the archives at "
        "https://prometheus.io/download/"
    )


def promtool(*arguments: str, failure: type[DriftError] = DriftError) -> None:
    command = [find_program("promtool"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise failure(f"promtool {' '.join(arguments[:2])} failed:\n{(done.stderr or done.stdout).strip()}")


class Prometheus:
    """It starts at the first query. A sample stands until just before the next step end."""

    def __init__(self, folder: Path, step: int) -> None:
        self._folder, self._step = folder, step
        self._process: subprocess.Popen[bytes] | None = None
        self._port = 0

    def load(self, history: Path) -> None:
        self.close()
        # promtool reads the whole file again for each block.
        blocks = "tsdb", "create-blocks-from", "--max-block-duration=50000h"
        promtool(*blocks, "openmetrics", str(history), str(self._folder / "data"))

    def query(self, expression: str, times: range) -> Samples:
        if self._process is None:
            self._start()
        found: Samples = {}
        for low in range(0, len(times), _POINTS_PER_QUERY):
            some = times[low : low + _POINTS_PER_QUERY]
            form = urlencode({"query": expression, "start": some[0], "end": some[-1], "step": some.step})
            try:
                answer = json.loads(self._ask("POST", "/api/v1/query_range", form)[1])
            except (OSError, ValueError, http.client.HTTPException) as error:
                raise DriftError(f"Prometheus did not answer ({error}):\n{self._log()}") from None
            if answer["status"] != "success":
                raise InputError(answer["error"])
            for series in answer["data"]["result"]:
                labels = tuple(sorted(pair for pair in series["metric"].items() if pair[0] != "__name__"))
                found.setdefault(labels, []).extend((int(at), value) for at, value in series["values"])
        return found

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def _start(self) -> None:
        with socket.socket() as probe:
            probe.bind((_HOST, 0))
            self._port = probe.getsockname()[1]
        (config := self._folder / "prometheus.yml").write_text("{}\n")
        command = [
            find_program("prometheus"),
            f"--config.file={config}",
            f"--web.listen-address={_HOST}:{self._port}",
            f"--storage.tsdb.path={self._folder / 'data'}",
            "--storage.tsdb.retention.time=100y",
            f"--query.lookback-delta={self._step * 1000 - 1}ms",
        ]
        with (self._folder / "log").open("wb") as log:
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self._is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise DriftError(f"Prometheus did not start:\n{self._log()}")
            time.sleep(0.05)

    def _is_ready(self) -> bool:
        try:
            return self._ask("GET", "/-/ready")[0] == http.client.OK
        except (OSError, http.client.HTTPException):
            return False

    def _ask(self, method: str, path: str, form: str | None = None) -> tuple[int, bytes]:
        with closing(http.client.HTTPConnection(_HOST, self._port, timeout=_PATIENCE_SECONDS)) as connection:
            connection.request(method, path, form, {"Content-Type": "application/x-www-form-urlencoded"})
            answer = connection.getresponse()
            return answer.status, answer.read()

    def _log(self) -> str:
        return "\n".join((self._folder / "log").read_text(errors="replace").splitlines()[-5:])
