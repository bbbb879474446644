"""Every command can describe itself."""

from typer.main import get_command

from drift_exporter.cli.main import app


def test_every_command_has_help(run):
    for name in get_command(app).commands:
        assert name in run("--help").out
        assert f"{name} [OPTIONS]" in run(name, "--help").out
