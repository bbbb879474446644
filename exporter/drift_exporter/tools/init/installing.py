"""`init --stack` writes the files for Prometheus, Alertmanager and Grafana, and says how to start."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from drift_exporter.errors import InputError
from drift_exporter.saving import replacing
from drift_exporter.tools.init import kubernetes, kustomization
from drift_exporter.tools.init.config_maps import files_left_out
from drift_exporter.tools.init.memory import request_in_mib
from drift_exporter.tools.init.stack import ROUTES, Links, Wiring, secret_file, stack_files
from drift_exporter.tools.init.writing import create

_EXAMPLE = """\
# Replace this with your own config. `drift-exporter init` writes a first one.
database:
  url: ${DATABASE_URL}
monitors:
  my_model:
    predictions: {table: predictions, id: id, time: created_at}
    reference: {start: 2026-03-02, end: 2026-03-30}
    features: {my_feature: numeric}
"""


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()


def _written(folder: Path, files: Mapping[str, str], links: Links) -> Iterator[str]:
    kept = [name for name, text in files.items() if not create(folder / name, text.encode())]
    yield f"Wrote {len(files) - len(kept)} files to {folder}."
    differing = [name for name in kept if not _holds(folder / name, files[name])]
    yield from (f"Kept {folder / name}, which was there already." for name in differing)
    if differing:
        yield "A file that was kept has its old contents and addresses. For new ones, name another folder."
        return
    said = f"Messages link to {links.exporter}" + f" and {links.grafana}" * (links.grafana != "none") + "."
    yield said + " For other links, give --exporter-url, --grafana-url and a new folder." * (links == Links())


def write_for_this_machine(folder: Path, links: Links, alertmanager_url: str) -> Iterator[str]:
    """The lines that it yields are for the user."""
    wiring = Wiring(folder, folder / "{}.secret")
    yield from _written(folder, stack_files(links, wiring), links)
    here = shlex.quote(str(folder))
    yield f"""
Put the webhook address of Slack or Mattermost in {secret_file(wiring, "chat_url")},
and a PagerDuty integration key in {secret_file(wiring, "pager_key")}.
For Teams, e-mail or Opsgenie, see alertmanager/receivers/. Then start these beside `drift-exporter serve`:

  prometheus --config.file={here}/prometheus/prometheus.yml \\
      --storage.tsdb.path={here}/data/prometheus --web.listen-address=127.0.0.1:9090
  alertmanager --config.file={here}/alertmanager/alertmanager.yml \\
      --storage.path={here}/data/alertmanager --web.listen-address={wiring.alertmanager} \\
      --cluster.listen-address= --web.external-url={shlex.quote(alertmanager_url)}

Import grafana/dashboards/*.json into Grafana."""


def write_for_kubernetes(
    folder: Path, links: Links, config_path: Path | None, image: str, release: str
) -> Iterator[str]:
    """Write the manifests once, and the kustomization each time. Yield lines for the user."""
    manifests = folder / "kubernetes"
    if (manifests / "config.yml").exists():
        raise InputError(
            f"{manifests} is from an earlier release, and its config.yml has a copy of the config; "
            "move any edit from there to the config, and delete the folder"
        )
    if config_path is None:
        config_path = folder / "drift.yml"
        if create(config_path, _EXAMPLE.encode()):
            yield f"There was no config, so {config_path} holds an example. Replace it."
    config_path = config_path.absolute()
    config = kustomization.config_for_a_pod(config_path)
    text = kustomization.kustomization(config, config_path, manifests)

    yield from _written(folder, _for_a_cluster(folder, links, image, release), links)
    beside_the_config = config_path.with_name(kustomization.FILE_NAME)
    with replacing(beside_the_config) as file:
        file.write(text.encode())
    yield f"Wrote {beside_the_config}, which requests {request_in_mib(config)}Mi of memory."
    for path in files_left_out(config, config_path):
        named = path.relative_to(config_path.parent) if path.is_relative_to(config_path.parent) else path
        yield f"The config names {named}, which the pod lacks. Mount it in deployment.yml."
    if any(key.startswith("web.") for key in config.secret_files):
        yield "Give service-monitor.yml the TLS settings and credentials that the web section asks for."
    yield f"""
Build the image {image} from a clone, and push it where the cluster can pull it.
Then, in Alertmanager's namespace:

  kubectl create secret generic drift-exporter --from-literal=DATABASE_URL=...
  kubectl create secret generic drift-exporter-alerting \\
      --from-literal=chat_url=... --from-literal=pager_key=...
  kubectl apply --server-side -k {shlex.quote(str(config_path.parent))}

After each edit to the config, run the last of these again.

Copy the route, the receivers and the template's path from {ROUTES}
into your Alertmanager's config, with the route first. List drift-exporter-alerting under its `secrets`,
and drift-exporter-templates under its `configMaps`."""


def _for_a_cluster(folder: Path, links: Links, image: str, release: str) -> dict[str, str]:
    stack = stack_files(links, Wiring(folder, kubernetes.SECRETS))
    files = {name: text for name, text in stack.items() if name.startswith(("alertmanager/", "runbooks"))}
    files[ROUTES] = files[ROUTES].replace("templates/*.tmpl", kubernetes.TEMPLATES)
    for name, text in kubernetes.manifests(stack, image, release).items():
        files[f"kubernetes/{name}"] = text
    return files
