"""YAML to plain data that remembers its lines.

Scalars stay text, and the key that takes one decides its type. So a column may be called `no` or
`2024`, `1e-3` is a number, and a number may come from the environment.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

import yaml

from drift_exporter.config.base import KeyPath
from drift_exporter.config.values import Unquoted

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000
MAX_DEPTH = 20

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_NULLS = {"null", "Null", "NULL", "~"}
_QUOTE_IT = "put a value in quotes if it holds ': ' or ' #', or starts with punctuation"


class DocumentError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class Mapping(dict[str, object]):
    def __init__(self) -> None:
        self.lines: dict[str, int] = {}


class Sequence(list[object]):
    def __init__(self) -> None:
        self.lines: list[int] = []


def parse(data: bytes, variables: dict[str, str]) -> object:
    """Return the file's one document with its variables filled in, or None if it has none."""
    return _parse(data, lambda event: _filled_in(event, variables))


def parse_as_written(data: bytes) -> object:
    """Return the document with each variable left as `${NAME}`."""
    return _parse(data, lambda event: event.value)


def needed_variables(data: bytes) -> dict[str, list[KeyPath]]:
    """Return each variable that is used without a default, with the keys that use it."""
    places = defaultdict(list)
    for keys, text in _texts_in(parse_as_written(data)):
        for found in _VARIABLE.finditer(text):
            escaped, name, default = found.groups()
            if not escaped and default is None:
                places[name].append(keys)
    return dict(places)


def _texts_in(value: object, keys: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, str):
        yield keys, value
    elif isinstance(value, Mapping):
        for key, part in value.items():
            yield from _texts_in(part, (*keys, key))
    elif isinstance(value, Sequence):
        for index, part in enumerate(value):
            yield from _texts_in(part, (*keys, index))


def _parse(data: bytes, text_of: Callable[[yaml.ScalarEvent], str]) -> object:
    if len(data) > MAX_BYTES:
        raise DocumentError(1, f"the file is over the limit of {MAX_BYTES:,} bytes")
    try:
        events = yaml.parse(data, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return _Builder(events, text_of).document()
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise DocumentError(line, "this is not plain text in UTF-8; save the file as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, data.splitlines()) from None


def line_of(document: object, keys: tuple[str | int, ...]) -> int:
    """The line of the last of these keys that the document has."""
    line = 1
    for key in keys:
        if isinstance(document, Mapping) and isinstance(key, str) and key in document:
            line, document = document.lines[key], document[key]
        elif isinstance(document, Sequence) and isinstance(key, int):
            return document.lines[key]
        else:
            break
    return line


def _syntax_error(error: yaml.MarkedYAMLError, lines: list[bytes]) -> DocumentError:
    """Never quotes the line, which may hold a password."""
    context = error.context or ""
    # What was left open matters more than where the parser noticed.
    left_open = any(word in context for word in ("flow", "quoted", "simple key"))
    mark = error.context_mark if left_open else error.problem_mark
    number = mark.line if mark else 0
    text = b"".join(lines[number : number + 1])
    if re.match(rb" *\t", text):
        advice = "indent with spaces, not tabs"
    elif "\u00a0".encode() in text:
        advice = "this line has a no-break space, as text copied from a web page may; use a plain one"
    elif "flow" in context and b"${" in text:
        advice = 'inside { } or [ ], put a variable in quotes: "${NAME}"'
    elif "flow" in context:
        advice = "a { or [ is not closed, or a value in it needs quotes"
    elif "escape" in (error.problem or "") or "hex" in (error.problem or ""):
        advice = "a backslash escapes inside double quotes; use single quotes"
    elif "quoted" in context:
        advice = "a quote is not closed"
    elif "simple key" in context:
        advice = "expected 'key: value', with a space after the colon"
    else:
        advice = f"check the indentation, and {_QUOTE_IT}"
    return DocumentError(number + 1, f"not valid YAML: {advice}")


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


def _filled_in(event: yaml.ScalarEvent, variables: dict[str, str]) -> str:
    def substitute(found: re.Match[str]) -> str:
        escaped, name, default = found.groups()
        if escaped:
            return found[0][1:]
        if default is None and name not in variables:
            raise DocumentError(_line(event), f"the environment variable {name} is not set")
        return variables.get(name) or default or ""

    return _VARIABLE.sub(substitute, event.value)


def _scalar(event: yaml.ScalarEvent, text: str) -> str | None:
    if event.style or event.tag:
        return text
    return None if event.value in _NULLS else Unquoted(text)


class _Builder:
    """Counts values as if aliases were written out, without doing so. Long text counts as several."""

    def __init__(self, events: Iterator[yaml.Event], text_of: Callable[[yaml.ScalarEvent], str]) -> None:
        self._events = events
        self._text_of = text_of
        self._anchors: dict[str | None, tuple[object, int]] = {}
        self._size = 0

    def document(self) -> object:
        found = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)) != "":
                if found is not None:
                    raise DocumentError(_line(event), "a second document starts here; remove the --- above")
                found = value
        return found

    def _value(self, event: yaml.Event, depth: int) -> object:
        assert isinstance(event, yaml.NodeEvent)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise DocumentError(_line(event), f"this *alias has no &anchor before it; {_QUOTE_IT}")
            value, size = self._anchors[event.anchor]
            self._grow(event, size)
            return value
        if depth > MAX_DEPTH:
            raise DocumentError(_line(event), f"nested deeper than the limit of {MAX_DEPTH} levels")
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise DocumentError(_line(event), f"YAML !tags are not supported; {_QUOTE_IT}")
        before = self._size
        self._grow(event, 1 + len(getattr(event, "value", "")) // 100)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event, self._text_of(event))
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(depth + 1)
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _grow(self, event: yaml.Event, size: int) -> None:
        self._size += size
        if self._size > MAX_VALUES:
            message = f"over the limit of {MAX_VALUES:,} values, with aliases written out"
            raise DocumentError(_line(event), message)

    def _sequence(self, depth: int) -> Sequence:
        items = Sequence()
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.lines.append(_line(event))
            items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int) -> Mapping:
        own, merged = Mapping(), Mapping()
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            line = _line(event)
            if not isinstance(event, yaml.ScalarEvent):
                raise DocumentError(line, f"a key must be a plain name; {_QUOTE_IT}")
            key = event.value if event.style else Unquoted(event.value)
            value = self._value(next(self._events), depth)
            if key == "<<" and not event.style:
                for other in value if isinstance(value, Sequence) else [value]:
                    if not isinstance(other, Mapping):
                        raise DocumentError(line, "<< merges a mapping, or a list of them")
                    for name in other:
                        merged.setdefault(name, other[name])
                        merged.lines.setdefault(name, other.lines[name])
            elif key in own:
                # A key without a value may be a piece of a password that a comma cut off.
                name = f"the key {key!r}" if value != "" and "@" not in key else "this key"
                raise DocumentError(line, f"{name} is repeated; it is first on line {own.lines[key]}")
            else:
                own[key], own.lines[key] = value, line
        merged.update(own)
        merged.lines.update(own.lines)
        return merged
