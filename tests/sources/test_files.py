"""Files as people save them give the clean file's rows, or a message that names the cause."""

import gzip
import json
import os
from datetime import UTC, date, datetime

import duckdb
import pytest

from drift_exporter.errors import InputError
from drift_exporter.sources.files.finding import find_files
from drift_exporter.sources.files.reader import open_folder
from drift_exporter.sources.files.unfinished import refuse_unfinished

CLEAN = """id,at,team,zip,amount,late
1,2026-03-02 09:30:00,billing,00123,1234.5,true
2,2026-03-13 14:05:00,"sales, EU",98765,-0.25,false
3,2026-03-14 00:00:00,billing,04567,,
"""
SEMICOLONS = CLEAN.replace(",", ";").replace("; EU", ", EU")
COLUMNS = {
    "id": [1, 2, 3],
    "at": [datetime(2026, 3, 2, 9, 30), datetime(2026, 3, 13, 14, 5), datetime(2026, 3, 14)],
    "team": ["billing", "sales, EU", "billing"],
    "zip": ["00123", "98765", "04567"],
    "amount": [1234.5, -0.25, None],
    "late": [True, False, None],
}
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as opened:
        yield opened


@pytest.fixture
def read(connection, tmp_path):
    def read(content, name="rows.csv", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        folder = open_folder(
            lambda sql: connection.execute(sql).fetchall(), "rows", path, find_files(path), **options
        )
        refuse_unfinished(folder.unfinished)
        for reason in folder.unreadable.values():
            raise InputError(reason)
        result = connection.execute(
            f"SELECT COLUMNS(lambda name: name NOT LIKE 'drift_%') FROM {folder.all_rows}"
        )
        rows = result.fetchall()
        return {column[0]: [row[at] for row in rows] for at, column in enumerate(result.description)}

    return read


def column(*values):
    return "n;x\n" + "".join(f"{at};{value}\n" for at, value in enumerate(values))


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark and title": "\ufeffReport\n\n" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "header with a line end of its own": f"{HEADER}\n" + BODY.replace("\n", "\r\n"),
    "stray quotes in the header": CLEAN.replace("team", '""team'),
    "no-break spaces round a cell": CLEAN.replace("billing", "\u00a0billing\u00a0"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": f"\n\n{HEADER}\n\n   \n{BODY},,,,,\n\n",
    "empty rows and CRLF": f"\n\nReport\n\n{CLEAN}".replace("\n", "\r\n"),
    "padded title": "March report,,,,,\n,,,,,\n" + CLEAN,
    "title of two lines": '"March\nreport",,,,,\n' + CLEAN,
    "notes": "# Exported: today, by a job\n# Source: tickets\n" + CLEAN,
    "group names": "Ticket,,,,Money,\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "spaces round headers": " id , at,team ,zip,amount,late \n" + BODY,
    "space after separators": CLEAN.replace(",", ", ").replace(",  EU", ", EU"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "short row": CLEAN.replace("04567,,", "04567"),
    "concatenated": CLEAN.replace("\n2,", f"\n{HEADER}\n2,"),
    "unnamed index": "".join(f"{at or ''},{line}\n" for at, line in enumerate(CLEAN.splitlines())),
    "tabs": SEMICOLONS.replace(";", "\t"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "typographic minus": CLEAN.replace("-0.25", "−0.25"),
    "accountant's minus": CLEAN.replace("-0.25", "(0.25)"),
    "trailing minus": CLEAN.replace("-0.25", "0.25-"),
    "dollars": CLEAN.replace("1234.5", '"$1,234.5"').replace("-0.25", "-$0.25"),
    "euros": SEMICOLONS.replace("1234.5", "1.234,50 €").replace("-0.25", "-0,25\u00a0€"),
    "units row": f"{HEADER}\n,(UTC),,-,$,\n{BODY}",
    "Markdown fence": f"```csv\n{CLEAN}```\n",
    "capital booleans": CLEAN.replace("true", "TRUE").replace("false", "False"),
}


@pytest.mark.parametrize("name", SAME)
def test_saved_differently_reads_the_same(read, name):
    assert read(SAME[name]) == COLUMNS


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M:%S",
        "%Y/%m/%d %H:%M",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %H:%M",
    ],
)
def test_other_date_spellings(read, spelling):
    assert read(column(*(f"{at:{spelling}}" for at in COLUMNS["at"])))["x"] == COLUMNS["at"]


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["01/02/2024"], {"date_format": "%d/%m/%Y"}, [datetime(2024, 2, 1)]),
        (["01/02/2024"], {"date_format": "%m/%d/%Y"}, [datetime(2024, 1, 2)]),
        (["01/02/24 10:00"], {"date_format": "%d/%m/%Y"}, [datetime(2024, 2, 1, 10)]),
        (["20240201"], {"date_format": "%Y%m%d"}, [datetime(2024, 2, 1)]),
        (["13/02/2024", "2024-02-01"], {}, [date(2024, 2, 13), date(2024, 2, 1)]),
        (["01.02.2024", "13.02.2024"], {}, [date(2024, 2, 1), date(2024, 2, 13)]),
        (["13/02/2024", "unknown"], {}, ["2024-02-13 00:00:00", "unknown"]),
        (["13/02/2024 10:00 +02:00"], {}, [datetime(2024, 2, 13, 8, tzinfo=UTC)]),
        (
            ["2024-02-13T10:00+02:00", "2024-02-13 08:00:00 UTC"],
            {},
            [datetime(2024, 2, 13, 8, tzinfo=UTC)] * 2,
        ),
        (["2024-02-13T10:00Z", "2024-02-13 08:00"], {}, ["2024-02-13T10:00Z", "2024-02-13 08:00"]),
        (["1.234", "12"], {"decimal": ","}, [1234, 12]),
        (["1.234", "12"], {"decimal": "."}, [1.234, 12]),
        (["1,234", "12"], {"decimal": ","}, [1.234, 12]),
        (["1,234", "0,5"], {}, [1.234, 0.5]),
        (["1,5", "2,5", "N/A"], {}, ["1.5", "2.5", "N/A"]),
        (["TRUE", "False", "NA"], {}, ["true", "false", "NA"]),
        (["$5", "€5"], {}, ["$5", "€5"]),
        (["yes", "no"], {}, ["yes", "no"]),
        (["1.2.10", "1.10.12"], {}, ["1.2.10", "1.10.12"]),
        (["192.168.100.200"], {}, ["192.168.100.200"]),
        (["12345678901234567890123", "1"], {}, ["12345678901234567890123", "1"]),
        (['"two\nlines"', '5" disk', '"a ""b"""'], {}, ["two\nlines", '5" disk', 'a "b"']),
        (["e\u0301"], {}, ["é"]),
    ],
)
def test_values(read, values, options, expected):
    assert read(column(*values), **options)["x"] == expected


def test_a_neighbour_settles_what_a_column_leaves_open(read):
    assert read("a;b;c;d\n01/02/2024;13/02/2024;1.234;0,5\n") == {
        "a": [date(2024, 2, 1)],
        "b": [date(2024, 2, 13)],
        "c": [1234],
        "d": [0.5],
    }


def test_one_column(read):
    assert read("x\n1,5\n2,25\n") == {"x": [1.5, 2.25]}
    assert read("x\n1.234\n") == {"x": [1.234]}


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl"])
def test_a_stray_deep_in_a_column_keeps_its_row(read, name):
    values = [*range(25_000), "N/A"]
    text = column(*values) if name == "rows.csv" else "\n".join(json.dumps({"x": x}) for x in values)
    assert read(text, name)["x"] == list(map(str, values))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (column("01/02/2024"), {}, 'set date_format to "%d/%m/%Y" or "%m/%d/%Y"'),
        (column("13/02/2024", "02/13/2024"), {}, "mix orders"),
        (column("13/02/2024"), {"date_format": "%m/%d/%Y"}, "do not fit date_format"),
        (column("1"), {"date_format": "DD/MM/YYYY"}, "not a strptime format"),
        (column("1.234"), {}, "'x' look like 1.234.*set decimal"),
        ('n,x\n1,"1,234"\n', {}, "'x' look like 1,234.*set decimal"),
        (CLEAN.replace('"', ""), {}, "data row 2 has more cells than the header"),
        (CLEAN.replace('EU"', "EU"), {}, "quote.* never closed"),
        (CLEAN.replace("billing", '"billing', 1), {}, "quote on line 2 is never closed"),
        (CLEAN.replace("false", '"false'), {}, "quote on line 3 is never closed"),
        (CLEAN + "Total,,,,1234.25,\n", {}, "holds totals"),
        (BODY, {}, "no header found"),
        ("a,A\n1,2\n", {}, "two columns are called 'a'"),
        ("", {}, "is empty"),
        ("\n \n", {}, "is empty"),
        (CLEAN.encode("utf-16"), {}, "not text in UTF-8"),
        ((CLEAN + BODY * 200 + "4,,é,,,\n").encode("cp1252"), {}, "not text in UTF-8"),
        (CLEAN, {"name": "rows.parquet"}, "cannot be read as Parquet"),
        (gzip.compress(CLEAN.encode())[:-20], {"name": "rows.csv.gz"}, "cut short"),
        ('{"team": "billing"}\n{"team": "billing', {"name": "rows.jsonl"}, "cut short"),
        ('{"at": "01-02-2024"}', {"name": "rows.jsonl"}, "set date_format"),
        ('{"a": 1}\n{"A": 2}', {"name": "rows.jsonl"}, "two letter cases"),
        (None, {"name": "*.csv"}, "no such file"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_refusals_name_the_cause_and_no_row(read, content, options, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(content, **options)
    assert "billing" not in str(refusal.value)


def test_json_lines(read):
    rows = [dict(zip(COLUMNS, values, strict=True)) for values in zip(*COLUMNS.values(), strict=True)]
    text = "\ufeff" + "\r\n\r\n".join(json.dumps(row, default=str) for row in rows)
    assert read(text, "rows.JSONL") == COLUMNS
    assert read(gzip.compress(text.encode()), "rows.jsonl.gz") == COLUMNS
    nested = read('{"v": [1, 2.5], "details": {"total": 3}, "s": ""}', "nested.jsonl")
    assert nested == {"v": [[1, 2.5]], "details": ['{"total":3}'], "s": [""]}


def test_a_glob_unites_files_by_name_in_an_awkward_folder(read, tmp_path):
    for name, content in {
        "it's [1] *?/a.csv": b"id,x\n1,0.5\n",
        "it's [1] *?/b.csv.gz": gzip.compress(b"X;ID;new\n1.5;2;yes\n"),
        "it's [1] *?/c.csv": b"",
        "it's 1 decoy/a.csv": b"id,x\n9,9\n",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert read(None, "it's [1] *?/*.csv*") == {"id": [1, 2], "x": [0.5, 1.5], "new": [None, "yes"]}


def test_a_folder_of_partitioned_parquet(read, connection, tmp_path):
    connection.execute(
        f"COPY (SELECT 1 AS id, 'eu' AS region) TO '{tmp_path}/set' (FORMAT parquet, PARTITION_BY region)"
    )
    (tmp_path / "set/_SUCCESS").write_text("done")
    assert read(None, "set") == {"id": [1], "region": ["eu"]}


def test_signature_follows_the_files(tmp_path):
    first, pattern = tmp_path / "a.csv", tmp_path / "*.csv"
    first.write_text("x\n1\n")
    seen = [find_files(pattern)]
    assert find_files(pattern) == seen[0]
    first.write_text("x\n2\n")
    os.utime(first, (1, 1))
    seen.append(find_files(pattern))
    (tmp_path / "b.csv").write_text("x\n1\n")
    seen.append(find_files(pattern))
    assert seen[0] != seen[1] != seen[2]


def packed(text, name):
    return gzip.compress(text.encode(), 1) if name.endswith(".gz") else text


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.jsonl.gz"])
def test_half_an_emoji_becomes_the_replacement_character(read, name):
    texts = ["high \ud83d", "\ude00 low", "whole 😀", "\ud83d😀\ude00", "spelled \\ud83d", "\\\ud83d"]
    rows = [{"text": text, "key\ud83d": 1, "deep": {"a": ["\udc00"]}} for text in texts]
    assert read(packed("\n".join(map(json.dumps, rows)), name), name) == {
        "text": ["high �", "� low", "whole 😀", "�😀�", "spelled \\ud83d", "\\�"],
        "key�": [1] * 6,
        "deep": ['{"a":["�"]}'] * 6,
    }


def test_a_folder_mends_only_the_files_that_need_it(connection, tmp_path):
    def opened(before):
        return open_folder(
            lambda sql: connection.execute(sql).fetchall(), "rows", tmp_path, find_files(tmp_path), before
        )

    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(b'{"x": "a"}\n'))
    first = opened(None)
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(rb'{"x": "b\ud83d"}'))
    (tmp_path / "c.jsonl").write_bytes(b'{"x": "c\\uDE00"}\n{"x": "still being writ')
    folder = opened(first)
    assert connection.execute(f"FROM {folder.all_rows} ORDER BY x").fetchall() == [("a",), ("b�",), ("c�",)]
    assert folder.files[0] is first.files[0]
    assert folder.unfinished == [folder.files[2]]


@pytest.mark.parametrize(
    ("name", "place", "words"),
    [
        ("rows.csv", 0, 'a; "b", c | '),
        ("rows.csv", 0, "x = 1;\ty = 2;\n"),
        ("rows.csv.gz", 150, "größe, "),
        ("rows.csv", 199, "some words, "),
    ],
)
def test_a_long_cell_of_csv(read, name, place, words):
    prompts = ["short"] * 200
    prompts[place] = words * (2_600_000 // len(words)) + "end"
    cells = (prompt.replace('"', '""') for prompt in prompts)
    text = "n,prompt,x\n" + "\n".join(f'{at},"{cell}",7' for at, cell in enumerate(cells))
    assert read(packed(text, name), name) == {"n": list(range(200)), "prompt": prompts, "x": [7] * 200}


@pytest.mark.parametrize(
    ("name", "template"),
    [("rows.jsonl", '{"n": 1}\n{"n": 2, "prompt": "TEXT"}'), ("rows.csv.gz", "n,prompt\n1,\n2,TEXT\n")],
    ids=["JSON", "CSV"],
)
@pytest.mark.exhaustive
def test_a_last_row_that_is_longer_than_a_buffer(read, name, template):
    found = read(packed(template.replace("TEXT", "x" * 35_000_000), name), name)
    assert found["n"] == [1, 2]
    assert len(found["prompt"][1]) == 35_000_000


@pytest.mark.parametrize(
    ("name", "start", "words", "size", "message"),
    [
        ("rows.csv", "n,x\n1,a\n2,", "x", 65, "row on line 3 is longer than the limit of 64 MB$"),
        ("rows.csv", 'n,x\n1,a\n2,"b\n', "3," + "c" * 999 + "\n", 3, "quote on line 3 is never closed"),
        ("rows.csv", 'n,x\n1,a\n2,"b\n', "3," + "c" * 999 + "\n", 65, "line 3 .* quote that is never closed"),
        ("rows.jsonl", '{}\n{"x": "', "x", 65, "row on line 2 is longer than the limit of 64 MB"),
    ],
    ids=["CSV", "open quote", "open quote past the limit", "JSON"],
)
def test_a_row_that_does_not_end_is_refused(read, name, start, words, size, message):
    with pytest.raises(InputError, match=message):
        read(start + words * (size * 1_000_000 // len(words)) + "\n", name)
