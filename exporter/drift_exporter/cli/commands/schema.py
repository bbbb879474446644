import typer


def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from drift_exporter.config.schema import json_schema

    typer.echo(json_schema(), nl=False)
