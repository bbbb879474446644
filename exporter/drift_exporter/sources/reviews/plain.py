"""A database that gets only plain questions sends the rows that matter, and DuckDB matches them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from drift_exporter.sources.copies import Copy, Id
from drift_exporter.sources.query import Query
from drift_exporter.sources.reviews.joins import EARLY, JoinedReviews
from drift_exporter.sources.reviews.lookup import Lookup, Reach, Side, lists_of, with_ids
from drift_exporter.sources.selection import Selection
from drift_exporter.sources.slices import small_slices
from drift_exporter.sources.table import Reading

# Each list of ids scans all the labels of a range. For more ids than this, they are fetched without a list.
_MOST_LISTED_IDS = 25_000


class PlainReviews(JoinedReviews):
    folder: Path
    """The fetched rows wait here while the statement runs."""
    reach = Reach()
    """It is known once the rows have been fetched."""

    def stack(self) -> str:
        label_bounds, prediction_bounds = self.bounds()
        own = self.own()
        of_labels = {
            reading: name for reading, name in self.readings.items() if reading.field.side == "label"
        }
        of_predictions = {
            reading: name for reading, name in self.readings.items() if reading not in of_labels
        }
        unnumbered = {reading: name for reading, name in of_predictions.items() if reading.form != "batch"}

        selects = []
        own_ids = None
        if own is not None:
            copy = Copy(self.folder / "own.jsonl", self.predictions, of_predictions, with_ids=True)
            own_ids = self._copy_with_few_ids(own, copy)
            selects.append(self._stacked(copy, of_predictions, side=0))

        # The lookup must see a labelled prediction even if it was copied above, but it is stacked only once.
        is_own = f"CASE WHEN {' AND '.join(own.tests)} THEN 1 ELSE 0 END" if own else "0"
        predictions = Copy(
            self.folder / "predictions.jsonl",
            self.predictions,
            unnumbered,
            with_ids=True,
            numbers={"is_own": is_own},
        )
        labels = Copy(self.folder / "labels.jsonl", self.labels.table, of_labels, with_ids=True)
        lookup = Lookup(
            self.labels.settings,
            Side(prediction_bounds, predictions),
            Side(label_bounds, labels),
            oldest_wanted=-math.inf if self.rows.kind == "reviews" else self.rows.start,
        )
        for wanted in self._wanted_labels(label_bounds, own, own_ids):
            query = Query(wanted.table.engine)
            for time, *identity in query.fetch(wanted.select(query, [wanted.time, *wanted.table.id_texts()])):
                if None not in identity:
                    lookup.want(float(time), tuple(identity))
        self.reach = lookup.run()

        selects.append(f"{self._stacked(predictions, unnumbered, side=0)} WHERE is_own = 0")
        selects.append(self._stacked(labels, of_labels, side=1))
        return self.stage(" UNION ALL ".join(selects))

    def _copy_with_few_ids(self, own: Selection, copy: Copy) -> list[Id] | None:
        """Copy the predictions, and return their ids unless there are too many to list."""
        ids: dict[Id, None] = {}

        def note(_time: float, identity: Id) -> bool:
            if len(ids) <= _MOST_LISTED_IDS and None not in identity:
                ids[identity] = None
            return True

        for part in small_slices(own):
            copy.add(part, note)
        return list(ids) if len(ids) <= _MOST_LISTED_IDS else None

    def _wanted_labels(
        self, bounds: Selection, own: Selection | None, own_ids: list[Id] | None
    ) -> Iterator[Selection]:
        """Yield the labels that arrived in the range, or that could belong to a prediction in it."""
        if self.rows.kind == "reviews":
            yield from small_slices(replace(bounds, start=self.rows.start))
            if own is None:
                return
            bounds = replace(bounds, start=own.start - EARLY, end=self.rows.start)
        if own_ids is None:
            yield from small_slices(bounds)
        else:
            yield from (with_ids(bounds, ids) for ids in lists_of(own_ids))

    def _stacked(self, copy: Copy, copied: dict[Reading, str], side: int) -> str:
        """Select a copy's rows with all the columns of the stack."""
        columns = ["t", f"{side} AS side", *self.keys]
        for reading, name in self.readings.items():
            if reading in copied:
                columns.append(name)
            elif reading.field.side == "label":
                columns.append(f"{self.labels.when_absent(reading, self.dialect)} AS {name}")
            else:
                columns.append(f"{reading.null(self.dialect)} AS {name}")
        return f"SELECT {', '.join(columns)} FROM ({copy.select(self.dialect)}) copied"
