"""Measures false and missed alerts on seeded simulations, and prints the tables of docs/alert-quality.md."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from tests.benchmarks.alert_quality import tenants
from tests.benchmarks.alert_quality.faults import FAULTS, first_message
from tests.benchmarks.alert_quality.investigations import needless_alerts
from tests.benchmarks.alert_quality.other_models import (
    OBJECTIVES,
    canary_alerts,
    forecast_pages,
    objective_pages,
)
from tests.benchmarks.alert_quality.pages import WEEK, false_pages, incidents


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def pages(options):
    years, runs = options.page_years, options.runs
    row("True agreement", "Measure", "Target", "drift-exporter", "Point estimate under 90%")
    row(*["---"] * 5)
    for per_day, target in ((500, "under 0.1"), (50, "under 1")):
        counts = false_pages(per_day, years, options.seed).values()
        cells = (f"{count / years:.2f} ({count} in {years} years)" for count in counts)
        row(f"95%, {per_day} reviews a day", "false pages a year", target, *cells)
    for case, agreement, hours, targets in (
        ("85% for a week", 0.85, WEEK, ("under 24 h", "", "")),
        ("50% for a day", 0.5, 24, ("under 3 h", "under 12 h", "90%")),
    ):
        to_page, to_resolve, count = zip(
            *incidents(agreement, hours, runs, options.seed).values(), strict=True
        )
        row(case, "median time to the page", targets[0], *(f"{np.median(x):g} h" for x in to_page))
        row("", "median from repair to resolved", targets[1], *(f"{np.median(x):g} h" for x in to_resolve))
        row("", f"one page only, of {runs} runs", targets[2], *(f"{np.mean(x == 1):.0%}" for x in count))
    for per_day in (500, 50):
        to_page, to_resolve, count = zip(
            *incidents(0.85, 4 * WEEK, runs // 3, options.seed, per_day).values(), strict=True
        )
        row(
            f"85% for four weeks, {per_day} reviews a day",
            "mean number of pages",
            "1",
            *(f"{np.mean(x):.2f}" for x in count),
        )
        row("", "median from repair to resolved", "", *(f"{np.median(x):g} h" for x in to_resolve))


def investigations(options):
    alerts, days, years = Counter(), Counter(), options.quarters / 4
    for quarter in range(options.quarters):
        ours, plain = needless_alerts(91, options.seed + quarter)
        alerts.update(ours)
        days.update(plain)
    kinds = "".join(f"; {count} {name} {subject}" for (name, subject), count in alerts.items())
    row("Rule", "Needless alerts a year")
    row("---", "---")
    row(
        "drift-exporter (target: under 2)",
        f"{alerts.total() / years:.1f} ({alerts.total()} in {years:g} years{kinds})",
    )
    row("any PSI over 0.2, checked nightly", f"{days['psi'] / years:.0f}")
    row("any p-value under 0.01, checked nightly", f"{days['p'] / years:.0f}")


def faults(options):
    row("Fault", "Hours to the first message: median", "longest", "Found as")
    row(*["---"] * 4)
    for fault in FAULTS:
        hours, found = zip(
            *(first_message(fault, options.seed + n) for n in range(options.faults)), strict=True
        )
        names = dict.fromkeys(f"`{key[0]}` {key[1]}" for key in found if key)
        times = ("never" if np.isinf(hour) else f"{hour:g}" for hour in (np.median(hours), max(hours)))
        row(fault, *times, ", ".join(names))


def objectives(options):
    row("Objective", "Events a day", "False pages a year", "Paged within a day")
    row(*["---"] * 4)
    for kind in OBJECTIVES:
        for per_day in (500, 100):
            runs = [objective_pages(kind, per_day, 365, 10, options.seed + n) for n in range(options.years)]
            false, paged = np.sum(runs, axis=0) / len(runs)
            row(kind, str(per_day), f"{false:.1f}", f"{paged / 10:.0%}")


def forecasts(options):
    row("Days swing by", "False pages a year", "Bias", "Paged within a day", "Within three")
    row(*["---"] * 5)
    for swing, bias in ((0.02, 0.3), (0.05, 0.3), (0.08, 0.3), (0.08, 0.5)):
        runs = [forecast_pages(swing, bias, 365, 10, options.seed + n) for n in range(options.years)]
        false, in_one, in_three = np.sum(runs, axis=0) / len(runs)
        row(f"{swing:.0%}", f"{false:.1f}", f"{bias:.0%}", f"{in_one / 10:.0%}", f"{in_three / 10:.0%}")


def canaries(options):
    row("The canary refuses", "Alerts a year", "Found within a day")
    row(*["---"] * 3)
    for refusals in (0.03, 0.25, 0.39):
        runs = [canary_alerts(refusals, 52, options.seed + n) for n in range(options.years)]
        alerts, found = np.sum(runs, axis=0) / len(runs)
        row(f"{refusals:.0%}", f"{alerts:.1f}", f"{found / 52:.0%}")


def slices(options):
    row("Reviews a day of each of 20 tenants", "False pages a year")
    row(*["---"] * 2)
    for per_day in (500, 50, 10):
        count = tenants.false_pages(per_day, options.page_years, options.seed)
        row(str(per_day), f"{count / options.page_years:.2f} ({count} in {options.page_years} years)")
    print()
    row("Tenants at 50%", "Median hours to the page", "Paged within a day", "One page only")
    row(*["---"] * 4)
    for fallen in (1, 20):
        hours, count = np.transpose([tenants.incident(fallen, options.seed + n) for n in range(options.runs)])
        row(str(fallen), f"{np.median(hours):g}", f"{np.mean(hours <= 24):.0%}", f"{np.mean(count == 1):.0%}")


def flights(options):
    if options.flights is None:
        return
    print("Days on which a slice's DataQuality began:", tenants.needless_on_flights(options.flights), "\n")
    row("Fault in one carrier", "Hours to find it, in each month")
    row(*["---"] * 2)
    for fault in tenants.SEEDED:
        row(fault, ", ".join(map(str, tenants.hours_to_find(options.flights, fault))))


def main():
    sections = {"pages": pages, "investigations": investigations, "faults": faults}
    sections |= {"objectives": objectives, "forecasts": forecasts, "canaries": canaries}
    sections |= {"slices": slices, "flights": flights}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=sections)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--page-years", type=int, default=50, help="years of healthy reviews, at each volume")
    parser.add_argument("--runs", type=int, default=300, help="incidents of each kind")
    parser.add_argument("--quarters", type=int, default=8, help="of features, each with its own profile")
    parser.add_argument("--faults", type=int, default=5, help="runs of each fault")
    parser.add_argument("--years", type=int, default=5, help="of each objective and each kind of canary")
    parser.add_argument(
        "--flights", type=Path, help="a folder with flights.parquet and flight_outcomes.parquet"
    )
    options = parser.parse_args()
    for name, section in sections.items():
        if options.only in (None, name):
            section(options)
            print()


if __name__ == "__main__":
    main()
