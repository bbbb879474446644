"""The config's JSON Schema, for editors. It describes what people write, shorthands included."""

import json
from typing import Any

from pydantic.fields import FieldInfo

from drift_exporter.addon_list import ADDONS
from drift_exporter.config.base import Section
from drift_exporter.config.extension import Extensible, keys_of
from drift_exporter.config.settings import Config
from drift_exporter.config.values import format_duration

Schema = dict[str, Any]

_VARIABLE = {"type": "string", "pattern": r"\$\{.+\}"}


def json_schema() -> str:
    schema = _with_addons()
    sections = _sections(Section)
    for name, section in [("Config", schema), *schema["$defs"].items()]:
        fields = _fields_of(sections[name])
        for key, value in section["properties"].items():
            section["properties"][key] = _as_written(value, fields[key])
        if shorthand := sections[name].shorthand:
            alone = section["properties"][shorthand]
            schema["$defs"][name] = {"anyOf": [alone, section]}
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "drift-exporter config"}
    return json.dumps(header | schema | header, indent=2, ensure_ascii=False) + "\n"


def _with_addons() -> Schema:
    schema = Config.model_json_schema()
    definitions = schema["$defs"]
    for keys in keys_of(ADDONS):
        added = keys.model_json_schema()
        definitions.update(added.get("$defs", {}))
        definitions[keys.section.__name__]["properties"] |= added["properties"]
    for section in definitions.values():
        section["additionalProperties"] = False
    return schema


def _fields_of(section: type[Section]) -> dict[str, FieldInfo]:
    fields = dict(section.model_fields)
    for keys in section.extensions() if issubclass(section, Extensible) else ():
        fields |= keys.model_fields
    return fields


def _sections(parent: type[Section]) -> dict[str, type[Section]]:
    found = {parent.__name__: parent}
    for child in parent.__subclasses__():
        found |= _sections(child)
    return found


def _as_written(value: Schema, field: FieldInfo) -> Schema:
    value.pop("title", None)
    notes = {note: value.pop(note) for note in ("description", "default") if note in value}
    if notes.get("default") in (None, []):
        notes.pop("default", None)
    elif "pattern" in value:
        notes["default"] = format_duration(notes["default"])
    forms = value.get("anyOf", [value])
    if isinstance(field.default_factory, type):
        forms.append({"type": "null"})
    if any(
        {"pattern", "enum"} & set(form) or form.get("type") in ("number", "integer", "boolean")
        for form in forms
    ):
        forms.append(_VARIABLE)
    return notes | ({"anyOf": forms} if len(forms) > 1 else forms[0])
