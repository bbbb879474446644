"""Imports run one way, and the core knows no signal."""

import ast
from pathlib import Path

import drift_exporter

PACKAGE = Path(drift_exporter.__file__).parent
LAYERS = [
    {"errors", "__init__"},
    {"stats", "config", "programs"},
    {"sources"},
    {"monitor"},
    {"signals"},
    {"serve", "report"},
    {"tools"},
    {"cli"},
    {"__main__"},
]
HEIGHT = {part: height for height, parts in enumerate(LAYERS) for part in parts}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, part, *_ = f"{prefix}{alias.name}.".split(".")
                if package == PACKAGE.name and part in HEIGHT:
                    yield part


def test_no_module_imports_from_a_layer_above_its_own():
    imports = {
        (path.relative_to(PACKAGE), part) for path in PACKAGE.rglob("*.py") for part in imported_parts(path)
    }
    assert (Path("signals/traffic.py"), "monitor") in imports
    assert [
        (str(path), part) for path, part in imports if HEIGHT[part] > HEIGHT[Path(path.parts[0]).stem]
    ] == []
