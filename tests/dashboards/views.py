"""What a dashboard shows, as text. Grafana's own code works it out, in Node and with no browser."""

import json
import subprocess
from contextlib import contextmanager
from functools import cache

from tests.dashboards.addresses import request


class View:
    """One address of a dashboard."""

    def __init__(self, shown):
        self.variables = shown["variables"]
        self.marks = shown["marks"]
        self.links = {link["title"]: link["url"] for link in shown["links"]}
        self.panels = [panel for panel in shown["panels"] if panel["type"] != "row"]
        self.headings = [panel["title"] for panel in shown["panels"] if panel["type"] == "row"]

    @property
    def titles(self):
        return [panel["title"] for panel in self.panels]

    def chosen(self, variable):
        return [option["value"] for option in self.variables[variable]["chosen"]]

    def contents(self, title, heading=None):
        """Return the values, lines or rows of the one panel with this title."""
        (panel,) = (
            panel for panel in self.panels if panel["title"] == title and heading in (None, panel["heading"])
        )
        return panel["contents"]

    def stat(self, title):
        """Return a stat's text and color."""
        (value,) = self.contents(title)
        return value["text"], value["color"]

    def lines(self, title, heading=None):
        """Return the last value of each line, as its legend would."""
        return {line["name"]: line["text"] for line in self.contents(title, heading)}

    def rows(self, title, heading=None):
        """Return the texts of a table's rows."""
        return [
            {column: cell["text"] for column, cell in row.items()} for row in self.contents(title, heading)
        ]

    @property
    def banner(self):
        """The words beside the verdict."""
        return {row["Part"]: row["Words"] for row in self.rows("")}


@contextmanager
def viewer(node, bundle, prometheus):
    """Yield a function from an address to its `View`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([node, bundle], **pipes) as process:

        @cache
        def view(url, *, opens_rows=True):
            print(json.dumps(request(prometheus, url, opens_rows=opens_rows)), file=process.stdin, flush=True)
            shown = json.loads(process.stdout.readline())
            if "error" in shown:
                raise RuntimeError(shown["error"])
            return View(shown)

        yield view
