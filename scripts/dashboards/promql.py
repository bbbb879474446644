"""The pieces of PromQL that the dashboards' queries are made of."""

from collections.abc import Iterable

ALWAYS = "vector(1)"


def chosen(variable: str, part: str = "raw") -> str:
    """Return a variable's value, or with `text` its text, as a PromQL string.

    Grafana's own escaping differs between its versions. In backticks, quotes and backslashes need none.
    """
    return f"`${{{variable}:{part}}}`"


def matching(label: str, variable: str = "") -> str:
    """Return the matcher that holds a label to a variable, by default the one of the same name."""
    return f"{label}={chosen(variable or label)}"


MONITOR = matching("monitor")
MAIN = 'window="main"'


def selector(metric: str, *matchers: str) -> str:
    """Return the selector of a metric, in every monitor."""
    return f"{metric}{{{', '.join(matchers)}}}" if matchers else metric


def series(metric: str, *matchers: str) -> str:
    """Return the selector of a metric, in the chosen monitor."""
    return selector(metric, MONITOR, *matchers)


def gauge(metric: str, *matchers: str, by: str = "") -> str:
    """Return a metric of the chosen monitor, once however many replicas publish it."""
    return f"max by ({by}) ({series(metric, *matchers)})"


def labelled(expr: str, **labels: str) -> str:
    """Return the series with these fixed labels added."""
    for name, value in labels.items():
        expr = f'label_replace({expr}, "{name}", "{value}", "", "")'
    return expr


def joined(expr: str, target: str, *sources: str, separator: str = "") -> str:
    """Return the series with a label that joins others, or copies one."""
    names = ", ".join(f'"{source}"' for source in sources)
    return f'label_join({expr}, "{target}", "{separator}", {names})'


def rewritten(expr: str, target: str, replacement: str, source: str, pattern: str = "(.*)") -> str:
    """Return the series with a label made from the groups that a pattern finds in another."""
    return f'label_replace({expr}, "{target}", "{replacement}", "{source}", "{pattern}")'


def union(exprs: Iterable[str]) -> str:
    """Return the series of all these. Of two with the same labels, the earlier is kept."""
    return "(" + "\nor ".join(exprs) + ")"


def first_of(*exprs: str, per: str = "") -> str:
    """Return the first of these that has any series, for each value of the labels in `per`."""
    return "(" + f"\nor on ({per}) ".join(exprs) + ")"


def only_if(expr: str, condition: str, per: str = "") -> str:
    """Return the series while the condition has any, for each value of the labels in `per`."""
    return f"({expr} and on ({per}) {condition})"


def ranked(*exprs: str, by: str) -> str:
    """Return the labels `by` of all these, with values that fall from the first to the last."""
    ranks = range(len(exprs), 0, -1)
    return union(f"{rank} * group by ({by}) ({expr})" for rank, expr in zip(ranks, exprs, strict=True))


def coded(cases: Iterable[tuple[int, str]], by: str = "") -> str:
    """Return the code of the first case that has any series, for each value of the labels in `by`."""
    return union(f"{code} * group by ({by}) ({expr})" for code, expr in cases)


SEEING = f"({series('drift_stale')} == 0)"
