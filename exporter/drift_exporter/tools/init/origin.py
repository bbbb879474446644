"""An origin is what `init` was pointed at, and knows how a config names it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from drift_exporter.config.data import Relation
from drift_exporter.config.places import Address, Place, names_a_bucket, place_of
from drift_exporter.errors import InputError
from drift_exporter.tools.init.sample import Sampled

URL_VARIABLE = "DATABASE_URL"
_DATABASE_FILES = {".db": "sqlite", ".sqlite": "sqlite", ".sqlite3": "sqlite", ".duckdb": "duckdb"}
# Options can carry keys and tokens under any name, so only these are written out.
_HARMLESS_OPTIONS = r"(\?((sslmode|host|port|charset|connect_timeout|application_name)=[\w./-]*&?)*)?"
_WITHOUT_SECRET = re.compile(rf"[\w+]+://([\w.-]+@)?[\w.-]*(:\d+)?(/[\w./-]*)?{_HARMLESS_OPTIONS}")


@dataclass(frozen=True)
class Origin:
    url: str | None
    file: Place | None

    @classmethod
    def parse(cls, source: str) -> "Origin":
        if names_a_bucket(source):
            return cls(None, _address(source))
        if "://" in source:
            return cls(source.strip(), None)
        path = Path(source).expanduser().absolute()
        if re.search("[@=]", source) and not re.search(r"[*?]", source) and not os.path.exists(path):  # noqa: PTH110
            raise InputError("SOURCE is neither a file nor a URL such as postgresql://user@host/name")
        scheme = _DATABASE_FILES.get(path.suffix.lower())
        return cls(f"{scheme}:///{path}", None) if scheme else cls(None, path)

    def relation(self, table: str | None, date_format: str | None, decimal: str | None) -> Relation:
        """The relation holds the predictions. In a database it is empty until a table is named."""
        if self.file and table:
            raise InputError("--table is for a database; a file needs none")
        if self.url and (date_format or decimal):
            raise InputError("--date-format and --decimal are for files")
        if decimal not in (None, ".", ","):
            raise InputError("--decimal is . or ,")
        keys = {"table": table, "file": self.file, "date_format": date_format, "decimal": decimal}
        return Relation().model_copy(update={key: value for key, value in keys.items() if value})

    def labels(self, place: str, predictions: Relation) -> Relation:
        """Beside a database, labels are in a table unless the place is plainly a path."""
        path = _address(place) if names_a_bucket(place) else Path(place).expanduser().absolute()
        if self.file:
            return predictions.model_copy(update={"file": path})
        is_a_file = isinstance(path, Address) or re.search(r"[/*]", place) or path.is_file()
        return Relation(file=path) if is_a_file else Relation(table=place)

    @property
    def scheme(self) -> str:
        return re.split("[+:]", self.url)[0] if self.url else "duckdb"

    def url_in(self, folder: Path) -> str | None:
        """The URL suits a config in this folder. It is None if there is none, or it may hold a secret."""
        if self.url and (local := re.fullmatch(r"((?:sqlite|duckdb)[\w+]*:///)([^?]+)", self.url)):
            return local[1] + path_in(folder, Path(local[2]).expanduser())
        return self.url if self.url and _WITHOUT_SECRET.fullmatch(self.url) else None

    def sql_for(self, column: Sampled) -> str:
        """Return how a condition in a config names the column."""
        return (
            column.catalog.sql_of(column.name) if column.key and column.catalog else self.quote(column.name)
        )

    def literal(self, text: str) -> str:
        escaped = text.replace("\\", "\\\\") if self.scheme in ("mysql", "mariadb") else text
        return "'" + escaped.replace("'", "''") + "'"

    def quote(self, name: str) -> str:
        """A column's name stays bare in SQL only where it could not be taken for a keyword."""
        if re.fullmatch(r"status|(?!current_)[a-z][a-z\d]*(_[a-z\d]+)+", name):
            return name
        mark = "`" if self.scheme in ("mysql", "mariadb") else '"'
        return mark + name.replace(mark, mark * 2) + mark


def _address(text: str) -> Place:
    try:
        return place_of(text.strip())
    except ValueError as error:
        raise InputError(f"a file {error}") from None


def path_in(folder: Path, place: Place) -> str:
    """Return the place as a config names it. A path in the folder is relative, so both can be moved."""
    if isinstance(place, Address):
        return str(place)
    path = place.absolute()
    is_inside = path.is_relative_to(folder.absolute())
    return (path.relative_to(folder.absolute()) if is_inside else path).as_posix()
