"""Writes prometheus/rules/ from scripts/rules/. Run: python -m scripts.build_rules"""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

SOURCES = Path(__file__).parent / "rules"
TARGET = Path(__file__).parents[1] / "prometheus" / "rules"


def rule_files() -> dict[str, str]:
    # Curly braces belong to Prometheus's own templates, which these files hold.
    environment = Environment(
        loader=FileSystemLoader(SOURCES),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    return {
        source.stem: f"# Generated from scripts/rules/{source.name} by `python -m scripts.build_rules`.\n"
        + environment.get_template(source.name).render()
        for source in sorted(SOURCES.glob("*.yml.j2"))
    }


if __name__ == "__main__":
    for name, text in rule_files().items():
        (TARGET / name).write_text(text, encoding="utf-8")
