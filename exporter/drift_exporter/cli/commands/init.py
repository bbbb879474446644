import os
import shlex
import time
from pathlib import Path
from typing import Annotated

import typer

from drift_exporter import __version__
from drift_exporter.cli.options import DEFAULT_CONFIG
from drift_exporter.errors import InputError


def _address(text: str) -> str:
    from drift_exporter.config.on_call import web_address

    try:
        return text if text == "none" else web_address(text).rstrip("/")
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def _address_option(place: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        parser=_address, metavar="URL", help=f"With --stack: where links lead for {place}."
    )
    return option


def init(
    source: Annotated[
        str | None,
        typer.Argument(metavar="SOURCE", help="A database URL, or a file, folder, glob or bucket."),
    ] = None,
    table: Annotated[
        str | None, typer.Option("--table", "-t", metavar="NAME", help="The table of predictions.")
    ] = None,
    config: Annotated[
        Path, typer.Option("--config", "-c", metavar="FILE", help="The config to write.")
    ] = DEFAULT_CONFIG,
    stack: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the Prometheus, Alertmanager and Grafana files here."),
    ] = None,
    time_column: Annotated[
        str | None, typer.Option("--time", metavar="COLUMN", help="The predictions' time. Default: a guess.")
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(metavar="PLACE", help="The table, file or folder of right answers. Default: a guess."),
    ] = None,
    date_format: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="How a file spells dates, as in %d/%m/%Y.")
    ] = None,
    decimal: Annotated[str | None, typer.Option(metavar="MARK", help="A file's decimal mark.")] = None,
    exporter_url: Annotated[str | None, _address_option("the exporter's pages")] = None,
    grafana_url: Annotated[str | None, _address_option("Grafana, or none")] = None,
    runbook_url: Annotated[str | None, _address_option("your copy of runbooks.md")] = None,
    alertmanager_url: Annotated[str | None, _address_option("Alertmanager")] = None,
    kubernetes: Annotated[
        bool,
        typer.Option(
            "--kubernetes", help="With --stack: write manifests, and a kustomization beside the config."
        ),
    ] = False,
    image: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --kubernetes: the exporter's image.")
    ] = None,
    release: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With --kubernetes: the Helm release of your Prometheus."),
    ] = None,
) -> None:
    """Write a first config. It is guessed from a sample of rows, and overwrites no config."""
    if source is None and (stack is None or table):
        raise InputError("give a database URL with --table, or a file, or --stack DIR")
    links = {"exporter": exporter_url, "grafana": grafana_url, "runbooks": runbook_url}
    if stack is None and (kubernetes or alertmanager_url or any(links.values())):
        raise InputError("--kubernetes and the addresses go with --stack DIR")
    if "none" in (exporter_url, runbook_url, alertmanager_url):
        raise InputError("only --grafana-url may be none")
    if not kubernetes and (image or release):
        raise InputError("--image and --release go with --kubernetes")
    if kubernetes and alertmanager_url:
        raise InputError("with --kubernetes, the Silence link follows your Alertmanager's own externalUrl")
    if source is not None:
        _write_config(
            source, config, time_column, labels, table=table, date_format=date_format, decimal=decimal
        )
    if stack is not None:
        from drift_exporter.tools.init.installing import write_for_kubernetes, write_for_this_machine
        from drift_exporter.tools.init.stack import Links

        folder, given = stack.absolute(), Links(**{name: url for name, url in links.items() if url})
        if kubernetes:
            # A config that was asked for by name must be there.
            held = config if config.exists() or config != DEFAULT_CONFIG else None
            image, release = image or f"drift-exporter:{__version__}", release or "kube-prometheus-stack"
            lines = write_for_kubernetes(folder, given, held, image, release)
        else:
            lines = write_for_this_machine(folder, given, alertmanager_url or "http://localhost:9093")
        typer.echo("\n".join(lines))


def _write_config(
    source: str, path: Path, time_column: str | None, labels: str | None, **place: str | None
) -> None:
    from drift_exporter.config.schema import json_schema
    from drift_exporter.config.values import format_instant
    from drift_exporter.monitor.wording.formats import printable
    from drift_exporter.tools.init.draft import draft_monitor
    from drift_exporter.tools.init.origin import URL_VARIABLE, Origin
    from drift_exporter.tools.init.render import SCHEMA_FILE, render, summarize
    from drift_exporter.tools.init.writing import create

    taken = InputError(f"{path} exists already and was left alone; name another file with -c")
    if os.path.lexists(path):
        raise taken
    origin = Origin.parse(source)
    relation = origin.relation(**place)
    labelled = origin.labels(labels, relation) if labels else None
    draft = draft_monitor(origin, relation, time_column, int(time.time()), labelled)
    if not create(path, render(draft, origin, path.parent).encode()):
        raise taken
    create(path.parent / SCHEMA_FILE, json_schema().encode())
    typer.echo(f"Wrote {path}: {summarize(draft)}.")
    if draft.horizon == "all":
        typer.echo(
            "Its ids are predicted several times before their label, so labels.horizon scores them all."
        )
    elif draft.horizon is not None:
        typer.echo("Its ids recur, so labels.horizon says which prediction a label is about.")
    for note in draft.notes:
        typer.echo(printable(note))
    typer.echo("Look over its guesses, then run:\n")
    if origin.url and not origin.url_in(path.parent) and os.environ.get(URL_VARIABLE) != source:
        typer.echo(f"  export {URL_VARIABLE}=...  # the URL that you gave; its secrets were not written")
    option = "" if path == DEFAULT_CONFIG else f" -c {shlex.quote(str(path))}"
    typer.echo(f"  drift-exporter check{option}\n  drift-exporter serve{option}\n")
    if time.time() - draft.periods.newest > min(7 * draft.periods.window, draft.periods.window + 28 * 86400):
        day = time.strftime("%Y-%m-%d", time.gmtime(draft.periods.newest))
        after = format_instant(int(draft.periods.newest) + 1)
        typer.echo(f"The newest row is from {day}. To look at that time:\n")
        typer.echo(f"  drift-exporter report{option} --at {after}\n")
