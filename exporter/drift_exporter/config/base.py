"""What every section of the config shares."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    GetPydanticSchema,
    PlainSerializer,
    SerializationInfo,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from drift_exporter.config.places import Address, Place, place_of

KeyPath = tuple[str | int, ...]


class Mistake(ValueError):
    """What is wrong, and under which keys. The `unnamed` keys below those give its line but are not shown."""

    def __init__(self, message: str, *keys: str | int, unnamed: KeyPath = ()) -> None:
        super().__init__(message)
        self.keys = keys
        self.unnamed = unnamed


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
        hide_input_in_errors=True,
    )

    # The key that a lone value stands for: `language: categorical` is `language: {type: categorical}`.
    shorthand: ClassVar[str | None] = None

    @model_validator(mode="before")
    @classmethod
    def _read_keys(cls, given: Any, info: ValidationInfo) -> Any:
        if cls.shorthand and isinstance(given, str):
            return {cls.shorthand: given}
        if not isinstance(given, dict):
            return given
        fields = cls.model_fields
        others = {key: value for key, value in given.items() if key not in fields}
        # An optional section may be left with all of its lines commented out.
        own = {
            key: value
            for key, value in given.items()
            if key in fields and not (value in ("", None) and isinstance(fields[key].default_factory, type))
        }
        return own | cls._read_other_keys(others, info)

    @classmethod
    def _read_other_keys(cls, others: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        for key, value in others.items():
            raise Mistake(describe_unknown(str(key), value, cls.model_fields), unnamed=(key,))
        return {}


def describe_unknown(key: str, value: object, valid: Collection[str]) -> str:
    from difflib import get_close_matches

    nearest = get_close_matches(key.lower(), valid, n=1)
    # Anything else may be a piece of a URL or a password.
    if not re.fullmatch(r"[\w\s-]{1,60}", key) or (value == "" and not nearest):
        return (
            "a key here is unknown; put a space after each colon, and quotes around a value "
            f"that has a comma inside {{ }}. The keys are {', '.join(valid)}"
        )
    if nearest:
        return f"unknown key {key!r}; did you mean {nearest[0]!r}?"
    return f"unknown key {key!r}; check its indentation. The keys here are {', '.join(valid)}"


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    if not path.parts or "\0" in str(path):
        raise ValueError("must name a file")
    if re.match(r"\w\w+:/", str(path)):
        raise ValueError("must be a path on this machine, not a URL")
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    try:
        return folder / path.expanduser()
    except RuntimeError:  # A name such as ~draft.csv is nobody's home folder.
        return folder / path


ConfigPath = Annotated[Path, AfterValidator(_beside_config)]


def _in_a_bucket(given: object, as_a_path: ValidatorFunctionWrapHandler) -> Place:
    place = place_of(given) if isinstance(given, str) else given
    return place if isinstance(place, Address) else as_a_path(given)


def _as_written(place: Place, info: SerializationInfo) -> Any:
    return str(place) if info.mode_is_json() or isinstance(place, Address) else place


ConfigPlace = Annotated[
    Place,
    GetPydanticSchema(lambda _, schema_of: schema_of(ConfigPath)),
    WrapValidator(_in_a_bucket),
    PlainSerializer(_as_written),
]
