"""A throwaway Prometheus on loopback answers queries about files of history."""

import http.client
import json
import subprocess
from pathlib import Path
from urllib.parse import urlencode

from drift_exporter.errors import DriftError, InputError
from drift_exporter.programs import Program, find_program

Labels = tuple[tuple[str, str], ...]
Samples = dict[Labels, list[tuple[int, str]]]

_POINTS_PER_QUERY = 10_000


def find(name: str) -> str:
    return find_program("backtest runs the rules in Prometheus", name)


def promtool(*arguments: str, failure: type[DriftError] = DriftError) -> None:
    command = [find("promtool"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise failure(f"promtool {' '.join(arguments[:2])} failed:\n{(done.stderr or done.stdout).strip()}")


class Prometheus:
    """It starts at the first query. A sample stands until just before the next step end."""

    def __init__(self, folder: Path, step: int) -> None:
        self._folder, self._step = folder, step
        self._server: Program | None = None

    def load(self, history: Path) -> None:
        self.close()
        # promtool reads the whole file again for each block.
        blocks = "tsdb", "create-blocks-from", "--max-block-duration=50000h"
        promtool(*blocks, "openmetrics", str(history), str(self._folder / "data"))

    def query(self, expression: str, times: range) -> Samples:
        self._server = server = self._server or self._start()
        found: Samples = {}
        for low in range(0, len(times), _POINTS_PER_QUERY):
            some = times[low : low + _POINTS_PER_QUERY]
            form = urlencode({"query": expression, "start": some[0], "end": some[-1], "step": some.step})
            try:
                answer = json.loads(server.ask("POST", "/api/v1/query_range", form)[1])
            except (OSError, ValueError, http.client.HTTPException) as error:
                raise DriftError(f"Prometheus did not answer ({error}):\n{server.last_words}") from None
            if answer["status"] != "success":
                raise InputError(answer["error"])
            for series in answer["data"]["result"]:
                labels = tuple(sorted(pair for pair in series["metric"].items() if pair[0] != "__name__"))
                found.setdefault(labels, []).extend((int(at), value) for at, value in series["values"])
        return found

    def close(self) -> None:
        if self._server:
            self._server.close()
            self._server = None

    def _start(self) -> Program:
        (config := self._folder / "prometheus.yml").write_text("{}\n")
        command = [
            find("prometheus"),
            f"--config.file={config}",
            f"--storage.tsdb.path={self._folder / 'data'}",
            "--storage.tsdb.retention.time=100y",
            f"--query.lookback-delta={self._step * 1000 - 1}ms",
        ]
        return Program(command, self._folder / "log")
