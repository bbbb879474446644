"""A query beside a file must treat each row alone, since a new file is read without the others."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NoReturn

import duckdb

from drift_exporter.errors import InputError
from drift_exporter.sources.files.quoting import literal

TABLE = "file"

Node = dict[str, Any]
"""A part of DuckDB's syntax tree."""
Tables = Mapping[str, bool]
"""Each name that a FROM can use, and whether that table has the file's rows."""

_WITHIN_A_ROW = {"unnest", "json_each", "json_tree", "range", "generate_series"}
_CLAUSES = {
    "group_expressions": "GROUP BY",
    "group_sets": "GROUP BY",
    "having": "HAVING",
    "qualify": "QUALIFY",
    "sample": "SAMPLE",
}
_KEEPS_EACH_LEFT_ROW_APART = {"INNER", "LEFT", "SEMI", "ANTI"}
_UNREPEATABLE = re.compile(
    r"now|today|random|(gen_random_)?uuid(v\d)?|(transaction_|(get_)?current_(local)?)(date|time|timestamp)"
)


def check_query(query: str) -> None:
    """Raise an `InputError` unless the query is one SELECT that takes each row of `file` alone."""
    with duckdb.connect() as connection:
        ((text,),) = connection.execute(f"SELECT json_serialize_sql({literal(query)})").fetchall()
    parsed = json.loads(text)
    if parsed["error"] and parsed["error_type"] == "parser":
        raise InputError(f"the query beside file cannot be read: {parsed['error_message'].splitlines()[0]}")
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise InputError("the query beside file must be a single SELECT")
    if not _has_rows(parsed["statements"][0]["node"], {TABLE: True}):
        raise InputError(f"the query beside file must select FROM {TABLE}")


def _refuse(what: str) -> NoReturn:
    raise InputError(
        f"the query beside file cannot have {what}, since each new file is read alone; "
        "it may filter rows, unnest them, and use lists and subqueries within one row"
    )


def _has_rows(node: Node, tables: Tables) -> bool:
    """Check a query, and return whether its rows stem from the file's."""
    for entry in node["cte_map"]["map"]:
        # One that is recursive names itself.
        with_itself = {entry["key"].lower(): False, **tables}
        tables = {**tables, entry["key"].lower(): _has_rows(entry["value"]["query_node"], with_itself)}
    if node["type"] == "SELECT_NODE":
        has_rows = _is_from_the_file(node["from_table"], tables)
        clauses = {key: part for key, part in node.items() if key not in ("cte_map", "from_table")}
        _check_expressions(clauses, tables, is_over_rows=has_rows)
    else:
        sides = [_has_rows(side, tables) for side in node.get("children") or (node["left"], node["right"])]
        has_rows = any(sides)
        is_union_all = node.get("setop_all") and node["setop_type"].startswith("UNION")
        if has_rows and not (all(sides) and is_union_all):
            _refuse("any set operation but UNION ALL of the file's rows")
    if has_rows:
        _check_clauses(node)
    return has_rows


def _check_clauses(node: Node) -> None:
    for key, clause in _CLAUSES.items():
        if node.get(key):
            _refuse(clause)
    if node.get("aggregate_handling") == "FORCE_AGGREGATES":
        _refuse("GROUP BY")
    for modifier in node["modifiers"]:
        if modifier["type"] != "ORDER_MODIFIER":
            _refuse(modifier["type"].partition("_")[0])


def _is_from_the_file(table: Node, tables: Tables) -> bool:
    match table["type"]:
        case "BASE_TABLE":
            if table["table_name"].lower() not in tables:
                _refuse(f"any table but {TABLE}")
            has_rows = tables[table["table_name"].lower()]
        case "SUBQUERY":
            has_rows = _has_rows(table["subquery"]["node"], tables)
        case "JOIN":
            has_rows = _is_joined_from_the_file(table, tables)
        case "PIVOT":
            has_rows = _is_from_the_file(table["source"], tables)
            if has_rows and table["aggregates"]:
                _refuse("PIVOT")
        case _:
            name = table.get("function", {}).get("function_name")
            if name and name.lower() not in _WITHIN_A_ROW:
                _refuse(f"any table but {TABLE}")
            _check_expressions(table, tables, is_over_rows=False)
            has_rows = False
    if has_rows and table.get("sample"):
        _refuse("SAMPLE")
    return has_rows


def _is_joined_from_the_file(join: Node, tables: Tables) -> bool:
    left = _is_from_the_file(join["left"], tables)
    right = _is_from_the_file(join["right"], tables)
    _check_expressions(join.get("condition"), tables, is_over_rows=False)
    allowed = {"INNER"} if right else _KEEPS_EACH_LEFT_ROW_APART
    is_plain = join["join_type"] in allowed and join["ref_type"] in ("REGULAR", "NATURAL", "CROSS")
    if (left and right) or ((left or right) and not is_plain):
        _refuse("a join across rows")
    return left or right


def _check_expressions(tree: object, tables: Tables, *, is_over_rows: bool) -> None:
    for expression in _expressions(tree):
        name = expression.get("function_name", "").lower()
        if expression["class"] == "SUBQUERY" and _has_rows(expression["subquery"]["node"], tables):
            _refuse("a subquery over the file's rows")
        if is_over_rows and expression["class"] == "WINDOW":
            _refuse("a window function")
        if is_over_rows and name in _aggregates():
            _refuse(f"the aggregate {name.removesuffix('_star')}")
        # SQL's own functions of the time need no brackets.
        word = name or ".".join(expression.get("column_names", ())).lower()
        if _UNREPEATABLE.fullmatch(word) and (name or word.startswith("current_")):
            raise InputError(
                f"the query beside file cannot use {word}, since a restart would give other rows"
            )


def _expressions(tree: object) -> Iterator[Node]:
    """Yield the expressions at any depth, but not those inside a subquery."""
    if isinstance(tree, list):
        for part in tree:
            yield from _expressions(part)
    elif isinstance(tree, dict):
        if "class" in tree:
            yield tree
        yield from _expressions([part for key, part in tree.items() if key != "subquery"])


@cache
def _aggregates() -> frozenset[str]:
    """Return the names of DuckDB's aggregates, and of the macros that call one directly."""
    with duckdb.connect() as connection:
        functions = connection.execute(
            "SELECT function_name, function_type, macro_definition FROM duckdb_functions()"
        ).fetchall()
    names = {name for name, kind, _ in functions if kind == "aggregate"}
    macros = [(name, body) for name, kind, body in functions if kind == "macro" and "SELECT" not in body]
    return frozenset(names | {name for name, body in macros if names & set(re.findall(r"(\w+)\(", body))})
