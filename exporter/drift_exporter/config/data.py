"""Where the rows are: the database, predictions, labels and the reference."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, PrivateAttr, SecretStr, ValidationInfo, model_validator

from drift_exporter.config.base import ConfigPath, ConfigPlace, Section
from drift_exporter.config.extension import Extensible
from drift_exporter.config.places import Place
from drift_exporter.config.values import (
    Category,
    Duration,
    Horizon,
    Instant,
    Name,
    Names,
    Seconds,
    Sql,
    Zone,
)
from drift_exporter.config.versioned import VERSION_MARK, path_for


class Database(Section):
    shorthand = "url"

    url: Annotated[SecretStr, Field(min_length=1)] | None = None
    """A SQLAlchemy URL. Not needed when everything is in files."""
    password_file: ConfigPath | None = None
    """A file that holds the password."""
    timezone: Zone = "UTC"
    """Zone of timestamps stored without one."""
    timeout: Duration = 60
    """Limit on each statement."""
    connections: int = Field(2, ge=1, le=32)
    """Most connections open at once, for all monitors together."""

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @model_validator(mode="after")
    def _remember_folder(self, info: ValidationInfo) -> Self:
        self._folder = (info.context or {}).get("folder", self._folder)
        return self

    @property
    def folder(self) -> Path:
        """What a relative SQLite path is relative to."""
        return self._folder


class Relation(Section):
    table: Name | None = None
    """A table or view, with its schema if need be."""
    query: Sql | None = None
    """A SELECT. Beside `file`, it is in DuckDB's SQL, and reshapes each row of the table `file`."""
    file: ConfigPlace | None = None
    """Parquet, CSV or JSON Lines, or a Delta table. It may be a folder or a glob, and in a bucket."""
    date_format: Name | None = None
    """How a file spells dates where that is ambiguous, such as %d/%m/%Y %H:%M."""
    decimal: Literal[".", ","] | None = None
    """A file's decimal mark where that is ambiguous, as in 1,234."""

    @property
    def places(self) -> int:
        """How many places it names. A query beside a file is about that file."""
        return sum(place is not None for place in (self.table, self.file or self.query))

    @property
    def is_in_the_database(self) -> bool:
        return bool(self.places) and self.file is None

    def require_one_place(self) -> None:
        if self.places != 1:
            raise ValueError("give exactly one of table, query and file")


class Predictions(Relation):
    id: Names = ()
    """The column, or columns, that labels refer to."""
    time: Name
    """When the prediction was made."""
    version: Name | None = None
    """The model's or prompt's version."""
    batch: Name | None = None
    """For a batch job: the column that names each run."""
    weight: Name | None = None
    """A column of inverse sampling rates."""
    expect_every: Seconds | None = None
    """How long a silence is normal."""

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        self.require_one_place()
        return self


class Comparison(Section):
    shorthand = "label"

    label: Name | None = None
    """The column that holds the right answer."""
    sql: Sql | None = None
    """The right answer as an expression on the labels."""
    within: float | None = Field(None, ge=0)
    """For a regression: the largest error that still agrees."""

    is_relative: ClassVar[bool] = False
    """`within` is a share of the size that answers typically have in the reference."""

    @model_validator(mode="after")
    def _has_an_answer(self) -> Self:
        if (self.label is None) == (self.sql is None):
            raise ValueError("give exactly one of label and sql")
        return self


class RelativeComparison(Comparison):
    is_relative = True


class Absent(Section):
    value: Category
    """The label of a prediction that got none."""
    after: Seconds
    """The age at which every prediction counts."""


class Verdicts(Relation):
    """Rows that come after their predictions, and are joined to them."""

    id: Names = ()
    """Defaults to the predictions' id."""
    time: Name | None = None
    """When it arrived. Optional where it sits in the prediction's own row."""
    horizon: Horizon | None = None
    """Where ids recur: it is about the prediction nearest to this long before it, or `all` earlier ones."""
    max_delay: Seconds = 90 * 86400
    """Those that come more than this long after the horizon are ignored."""
    audit: Sql | None = None
    """Only those that meet this condition count."""
    expect_every: Seconds | None = None
    """How long a silence is normal. For those without a time, how late they normally are."""

    @property
    def horizon_seconds(self) -> int:
        return self.horizon if isinstance(self.horizon, int) else 0

    @property
    def longest_delay(self) -> int:
        """From a prediction to the last verdict that can be about it."""
        return self.horizon_seconds + self.max_delay


class Labels(Verdicts, Extensible):
    model_config = Extensible.model_config
    place = "labels."
    are_opinions: ClassVar[bool] = False
    """Several that share a time count as their mean, and words such as `up` count as votes."""

    compare: dict[Name, Comparison] = Field(min_length=1, max_length=20)
    """Prediction column: label column."""
    absent: Absent | None = None
    """For outcomes of which only one kind is ever recorded."""

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        self.require_one_place()
        return self


class Period(Section):
    start: Instant
    end: Instant
    """Exclusive."""

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.end <= self.start:
            raise ValueError("end must be after start")
        return self


class ReferenceSettings(Relation):
    start: Instant | None = None
    end: Instant | None = None
    """Exclusive."""
    profile: ConfigPlace | None = None
    """A file written by `freeze`. Here and in `file`, {version} stands for the version that serves most."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.start is None) != (self.end is None):
            raise ValueError("give both start and end")
        if self.start is not None and self.end is not None and self.end <= self.start:
            raise ValueError("end must be after start")
        if self.profile is not None and (self.places or self.start is not None):
            raise ValueError("a profile stands alone; remove the other keys")
        if self.places > 1 or not (self.places or self.profile or self.start is not None):
            raise ValueError("give start and end, one of table, query and file, or a profile")
        if self.template and self.start is not None:
            raise ValueError(
                f"one period cannot serve every version; remove start and end, or freeze a profile for each "
                f"and name those with {VERSION_MARK}"
            )
        return self

    @property
    def template(self) -> Place | None:
        """Its path, if each version has its own."""
        path = self.profile or self.file
        return path if VERSION_MARK in str(path) else None

    def of_version(self, version: str) -> Self:
        """Return the same reference, with that version's path."""
        key = "profile" if self.profile else "file"
        return self.model_copy(update={key: path_for(getattr(self, key), version)})

    def has_ended(self, now: int) -> bool:
        """A reference that has no period is whole at any time."""
        return (self.end or 0) <= now

    @property
    def period(self) -> tuple[int, int] | None:
        return None if self.start is None or self.end is None else (self.start, self.end)
