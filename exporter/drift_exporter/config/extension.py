"""Add-ons bring keys of their own to some sections of the config."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, Self, cast

from pydantic import ConfigDict, ValidationInfo

from drift_exporter.addon_list import ADDONS, Addon, parts
from drift_exporter.config.base import Mistake, Section, describe_unknown


class Extensible(Section):
    """A section that also takes add-ons' keys. It holds those that are stated as its extra fields."""

    model_config = ConfigDict(extra="allow")

    place: ClassVar[str]
    """What its keys begin with in the list of add-ons, such as `slo.`."""

    @property
    def stated_for_addons(self) -> dict[str, Any]:
        return self.model_extra or {}

    @classmethod
    def extensions(cls, addons: Iterable[Addon] = ADDONS) -> Iterator[type["Keys"]]:
        return (keys for keys in keys_of(addons) if keys.section is cls)

    @classmethod
    def _read_other_keys(cls, others: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if not others:
            return {}
        named = {f"{cls.place}{key}" for key in others}
        unread = dict(others)
        found: dict[str, Any] = {}
        for keys in cls.extensions(addon for addon in ADDONS if named & _all_keys(addon)):
            given = {key: unread.pop(key) for key in keys.model_fields if key in unread}
            checked = keys.model_validate(given, context=info.context)
            found |= {key: value for key, value in checked if key in checked.model_fields_set}
        for key, value in unread.items():
            valid = [*cls.model_fields, *(name for keys in cls.extensions() for name in keys.model_fields)]
            raise Mistake(describe_unknown(str(key), value, valid), unnamed=(key,))
        _build_serializers(found)
        return found


class Keys(Section):
    """An add-on's keys in one section. Its hooks are called with a monitor's settings, once it is on."""

    section: ClassVar[type[Extensible]]

    @classmethod
    def of(cls, section: Extensible) -> Self:
        """Return these keys as the section states them, with their defaults."""
        stated = section.stated_for_addons
        own = {key: stated[key] for key in cls.model_fields if key in stated}
        return cast(Self, cls.model_construct(**own))

    @classmethod
    def settle(cls, monitor: Any) -> None:
        """Fill in what these keys imply for others."""

    @classmethod
    def mistakes(cls, monitor: Any) -> Iterable[Mistake]:
        """Yield what is wrong when these keys are read together with others."""
        return ()

    @classmethod
    def feedback(cls, monitor: Any) -> Mapping[Any, Any]:
        """Return the streams that these keys add, each with its rows in the form of `Labels`."""
        return {}


def keys_of(addons: Iterable[Addon]) -> Iterator[type[Keys]]:
    for module in parts("keys", addons):
        yield from module.KEYS


def _build_serializers(value: object) -> None:
    """Before 2.14, pydantic cannot dump an extra field whose class it has put off building."""
    if isinstance(value, Section):
        value.model_rebuild()
    elif isinstance(value, Mapping):
        for entry in value.values():
            _build_serializers(entry)


def _all_keys(addon: Addon) -> set[str]:
    return {*addon.keys, *(f"thresholds.{name}" for name in addon.thresholds)}
