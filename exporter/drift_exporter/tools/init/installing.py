"""`init --stack` writes the files for Prometheus, Alertmanager and Grafana, and says how to start."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from drift_exporter.tools.init import kubernetes
from drift_exporter.tools.init.stack import ROUTES, Links, Wiring, secret_file, stack_files
from drift_exporter.tools.init.writing import create


def _written(folder: Path, files: Mapping[str, str], links: Links) -> Iterator[str]:
    kept = [name for name, text in files.items() if not create(folder / name, text.encode())]
    yield f"Wrote {len(files) - len(kept)} files to {folder}."
    yield from (f"Kept {folder / name}, which was there already." for name in kept)
    if kept:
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
    folder: Path, links: Links, config: Path | None, image: str, release: str
) -> Iterator[str]:
    stack = stack_files(links, Wiring(folder, kubernetes.SECRETS))
    manifests = kubernetes.manifests(stack, config, image, release)
    kept = {name: text for name, text in stack.items() if name.startswith(("alertmanager/", "runbooks"))}
    kept[ROUTES] = kept[ROUTES].replace("templates/*.tmpl", kubernetes.TEMPLATES)
    yield from _written(folder, manifests.files | kept, links)
    yield from manifests.notes
    yield f"""
Build the image {image} from a clone, and push it where the cluster can pull it.
Then, in Alertmanager's namespace:

  kubectl create secret generic drift-exporter --from-literal=DATABASE_URL=...
  kubectl create secret generic drift-exporter-alerting \\
      --from-literal=chat_url=... --from-literal=pager_key=...
  kubectl apply --server-side -f {shlex.quote(str(folder / "kubernetes"))}

Copy the route, the receivers and the template's path from {ROUTES}
into your Alertmanager's config, with the route first. List drift-exporter-alerting under its `secrets`,
and drift-exporter-templates under its `configMaps`."""
