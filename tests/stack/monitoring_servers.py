"""Prometheus and Alertmanager. A config is a dict, YAML text, or the Path of a file to use in place."""

from contextlib import contextmanager
from pathlib import Path

import httpx
import yaml

from tests.stack.processes import Server, free_port, require, scratch_folder


class HttpServer(Server):
    not_ready = (httpx.HTTPError,)

    @property
    def url(self):
        return f"http://{self.address}"

    def get(self, path, **params):
        # This is plain HTTP, and loading the certificate store would cost more than the request.
        return httpx.get(self.url + path, params=params, timeout=30, trust_env=False, verify=False)

    def is_ready(self):
        return self.get("/-/ready").is_success


class Prometheus(HttpServer):
    def query(self, expression, **params):
        """The series of an instant query or, given `start`, `end` and `step`, of a range query."""
        path = "/api/v1/query_range" if "step" in params else "/api/v1/query"
        answer = self.get(path, query=expression, **params).json()
        if answer["status"] != "success":
            raise RuntimeError(f"{expression}: {answer['error']}")
        return answer["data"]["result"]


class Alertmanager(HttpServer):
    def alerts(self):
        return self.get("/api/v2/alerts").raise_for_status().json()


def _config_file(config, folder):
    if isinstance(config, Path):
        return config.resolve()
    path = folder / "config.yml"
    path.write_text(config if isinstance(config, str) else yaml.safe_dump(config), encoding="utf-8")
    return path


@contextmanager
def prometheus_server(config, *flags, data=None, port=None):
    """`data` is a folder of existing blocks, such as promtool writes."""
    program = require("prometheus", "apt-get install prometheus")
    port = port or free_port()
    with scratch_folder("prometheus") as folder:
        command = [
            program,
            f"--config.file={_config_file(config, folder)}",
            f"--storage.tsdb.path={data or folder / 'data'}",
            f"--web.listen-address=127.0.0.1:{port}",
            *flags,
        ]
        with Prometheus(command, folder, port) as server:
            yield server


@contextmanager
def alertmanager_server(config, *flags, port=None):
    program = require(("alertmanager", "prometheus-alertmanager"), "apt-get install prometheus-alertmanager")
    port = port or free_port()
    with scratch_folder("alertmanager") as folder:
        command = [
            program,
            f"--config.file={_config_file(config, folder)}",
            f"--storage.path={folder / 'data'}",
            f"--web.listen-address=127.0.0.1:{port}",
            "--cluster.listen-address=",
            *flags,
        ]
        with Alertmanager(command, folder, port) as server:
            yield server
