"""Runs the compose file's services as plain processes, with local paths and addresses."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.stack.on_call import ROOT
from tests.stack.servers import Server, free_port, require

PORTS = (5432, 10187, 9090, 9093, 8025)
SERVERS = {
    "prometheus": (("prometheus",), "prometheus", 9090),
    "alertmanager": (("alertmanager", "prometheus-alertmanager"), "prometheus-alertmanager", 9093),
}


def compose_model():
    """The file as compose itself reads it, with no settings of the user's."""
    command = ["docker", "compose"]
    # Docker may be installed without its compose plugin.
    if not shutil.which("docker") or subprocess.run([*command, "version"], capture_output=True).returncode:
        command = [require("docker-compose", "micromamba create -p DIR -c conda-forge docker-compose")]
    command += ["-f", ROOT / "docker-compose.yml", "--env-file", os.devnull, "config", "--format", "json"]
    plain = {name: value for name, value in os.environ.items() if not name.startswith("DRIFT_")}
    done = subprocess.run(command, capture_output=True, text=True, env=plain)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


class Service(Server):
    """Ready when its own health check passes."""

    health_check = None

    def is_ready(self):
        check = self.health_check
        return not check or subprocess.run(check, capture_output=True, **self._popen_options).returncode == 0


class Machine:
    def __init__(self, model, folder, postgres_port):
        self.model, self.folder = model, folder
        self.ports = {port: free_port() for port in PORTS} | {5432: postgres_port}

    def _paths(self, name):
        """Where each path in the service's container is on this machine."""
        service, paths = self.model["services"][name], {}
        for mount in service.get("volumes", []):
            if mount["type"] == "volume":
                # passwords.sh reads the folder's name, so a volume keeps the one it is mounted under.
                here = self.folder / "volumes" / mount["source"] / Path(mount["target"]).name
                here.mkdir(parents=True, exist_ok=True)
            else:
                here = self.folder / name / "config" if name in SERVERS else Path(mount["source"])
            paths[mount["target"]] = here
        for secret in service.get("secrets", []):
            paths[f"/run/secrets/{secret['source']}"] = self.folder / name / secret["source"]
        return paths

    def moved(self, name, text):
        hosts = "|".join(map(re.escape, [*self.model["services"], "127.0.0.1", "0.0.0.0", "localhost"]))
        ports = "|".join(map(str, PORTS))
        text = re.sub(
            rf"\b(?:{hosts}):({ports})\b", lambda found: f"127.0.0.1:{self.ports[int(found[1])]}", text
        )
        text = {"0.0.0.0": "127.0.0.1", "8025": str(self.ports[8025])}.get(text, text)
        if paths := self._paths(name):
            mounted = "|".join(map(re.escape, paths))
            text = re.sub(rf"(?<![^\s=])({mounted})(?![\w-])", lambda found: str(paths[found[1]]), text)
        return text

    def environment(self, name):
        own = self.model["services"][name].get("environment", {})
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        moved = {key: self.moved(name, value) for key, value in own.items()}
        return os.environ | {"PATH": path, "no_proxy": "127.0.0.1"} | moved

    def command(self, name):
        service = self.model["services"][name]
        arguments = [
            self.moved(name, part) for part in (service.get("entrypoint") or []) + service["command"]
        ]
        if name in SERVERS:
            programs, package, port = SERVERS[name]
            program = require(programs, f"apt-get install {package}")
            return [program, *arguments, f"--web.listen-address=127.0.0.1:{self.ports[port]}"]
        if service.get("entrypoint"):
            return arguments
        dockerfile = (ROOT / service["build"]["dockerfile"]).read_text(encoding="utf-8")
        return json.loads(re.search(r"^ENTRYPOINT (.*)", dockerfile, re.M)[1]) + arguments

    def health_check(self, name):
        check = self.model["services"][name].get("healthcheck")
        if check and check["test"][1] == "wget":
            require("wget", "apt-get install wget")
        return check and [self.moved(name, part) for part in check["test"][1:]]

    def _copy_config(self, name):
        service, home = self.model["services"][name], self.folder / name
        [source] = [mount["source"] for mount in service["volumes"] if mount["type"] == "bind"]
        shutil.copytree(source, home / "config")
        secrets = [secret["source"] for secret in service.get("secrets", [])]
        copies = [
            Path(shutil.copy(self.model["secrets"][secret]["file"], home / secret)) for secret in secrets
        ]
        for file in [home / "config" / f"{name}.yml", *copies]:
            file.write_text(self.moved(name, file.read_text(encoding="utf-8")), encoding="utf-8")

    def service(self, name):
        (self.folder / name).mkdir()
        if name in SERVERS:
            self._copy_config(name)
        service = Service(self.command(name), self.folder / name, 0, env=self.environment(name))
        service.health_check = self.health_check(name)
        return service
