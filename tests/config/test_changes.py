"""What the log says of an edit."""

import pytest

from drift_exporter.config.changes import changes


def between(old, new):
    return list(changes(old.encode(), new.encode()))


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("slo: {agreement: 0.9}", "slo: {agreement: 0.95}", ["slo.agreement: 0.9 -> 0.95"]),
        ("refresh: 1m", "refresh: '1m'  # as before", []),
        ("thresholds:", "thresholds: {persist: 5}", ["thresholds.persist: (not set) -> 5"]),
        ("m: {window: 7d, page: no}", "m: {page: no}", ["m.window: 7d -> (not set)"]),
        ("slices: [a]", "slices: [a, b]", ["slices: [a] -> [a, b]"]),
        ("age: numeric", "age: {type: numeric, min: 0}", ["age: numeric -> {type: numeric, min: 0}"]),
        ("window: ${W:-1d}", "window: ${W:-2d}", ["window: ${W:-1d} -> ${W:-2d}"]),
        ("a: &a {step: 1h}\nb: {<<: *a}", "a: {step: 1h}\nb: {step: 2h}", ["b.step: 1h -> 2h"]),
        ("error: status >= 500", "error: |\n  status\n  > 399", ["error: status >= 500 -> status > 399"]),
    ],
)
def test_each_key_that_changed_has_a_line(old, new, lines):
    assert between(old, new) == lines


@pytest.mark.parametrize(
    "written",
    [
        "database: postgresql://reader:hunter2@db/app",
        "database: {url: '${SCHEME}reader:hunter2@db/app'}",
        "database: {url: '${URL:-mysql://db/app?password=hunter2}'}",
        "query: SELECT * FROM dblink('host=db password=hunter2', 'TABLE t')",
        'sql: AES_DECRYPT(age, "hunter2")',
        "sql: pgp_sym_decrypt(age, $k$hunter2$k$)",
        "runbook_url: https://wiki.example.com/hunter2",
        "table: ${SECRET}",
    ],
)
def test_no_secret_is_shown(written, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    for other in ("{}", written.partition(":")[0] + ": other"):
        (arrived,) = between(other, written)
        (left,) = between(written, other)
        assert "hunter2" not in arrived + left
