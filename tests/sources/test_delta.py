"""Whatever is done to a Delta table, a running monitor has the numbers of its rows as they now are."""

import base64
import json
import struct
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from drift_exporter.cli.opening import open_monitors
from drift_exporter.errors import DriftError
from tests.watching import DAY, MONDAY, metrics_at, period, spread

deltalake = pytest.importorskip("deltalake")
NOW = MONDAY + 2 * DAY
_FROM_B85_TO_Z85 = bytes.maketrans(
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~",
    b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#",
)


def rows(count=2000):
    random = np.random.default_rng(count)
    at = pd.to_datetime(spread(count, MONDAY, NOW).astype(int), unit="s", utc=True).as_unit("us")
    return pd.DataFrame(
        {"at": at, "x": random.normal(size=count), "zone": random.choice(["a b", "c/d"], count)}
    )


@pytest.fixture
def monitor_of(tmp_path, monkeypatch):
    def opened(place):
        monitor = {
            "predictions": {"file": place, "time": "at"},
            "reference": period(MONDAY, MONDAY + DAY),
            "features": {"x": "numeric", "zone": "categorical"},
        }
        Path("drift.yml").write_text(yaml.safe_dump({"monitors": {"model": monitor}}))
        return stack.enter_context(open_monitors(Path("drift.yml")))[0]

    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        yield opened


def assert_has_the_numbers_of(frame, monitor, monitor_of):
    frame.to_parquet("plain.parquet", index=False)
    expected = metrics_at(monitor_of("plain.parquet"), NOW).of_the_data
    assert metrics_at(monitor, NOW).of_the_data == pytest.approx(expected)


@pytest.mark.parametrize("partition_by", [None, ["zone"]])
def test_appends_deletes_updates_and_compactions(monitor_of, partition_by):
    frame = rows()
    for part in np.array_split(np.arange(len(frame)), 4):
        deltalake.write_deltalake(
            "t", frame.iloc[part].reset_index(drop=True), mode="append", partition_by=partition_by
        )
    monitor = monitor_of("t")
    assert_has_the_numbers_of(frame, monitor, monitor_of)

    deltalake.DeltaTable("t").delete("x > 1")
    frame = frame[frame.x <= 1].copy()
    assert_has_the_numbers_of(frame, monitor, monitor_of)

    deltalake.DeltaTable("t").update({"x": "x * 3"}, predicate="zone = 'a b'")
    frame.loc[frame.zone == "a b", "x"] *= 3
    assert_has_the_numbers_of(frame, monitor, monitor_of)

    deltalake.DeltaTable("t").optimize.compact()
    deltalake.DeltaTable("t").vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)
    assert_has_the_numbers_of(frame, monitor, monitor_of)

    deltalake.write_deltalake("t", rows(1700), mode="overwrite", partition_by=partition_by)
    assert_has_the_numbers_of(rows(1700), monitor, monitor_of)


def commit(version, *actions):
    Path("t/_delta_log").mkdir(parents=True, exist_ok=True)
    Path(f"t/_delta_log/{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def deletion_vector(positions):
    """An inline one, which is a Roaring bitmap of a single array."""
    bitmap = struct.pack(f"<IIHHI{len(positions)}H", 12346, 1, 0, len(positions) - 1, 16, *positions)
    data = struct.pack("<IQI", 1681511377, 1, 0) + bitmap
    text = base64.b85encode(data, pad=True).translate(_FROM_B85_TO_Z85).decode()
    return {
        "storageType": "i",
        "pathOrInlineDv": text,
        "sizeInBytes": len(data),
        "cardinality": len(positions),
    }


def test_deletion_vectors_and_mapped_columns_as_databricks_writes_them(monitor_of):
    frame = rows()
    features = ["deletionVectors", "columnMapping"]
    protocol = {
        "minReaderVersion": 3,
        "minWriterVersion": 7,
        "readerFeatures": features,
        "writerFeatures": features,
    }
    fields = [
        {
            "name": name,
            "type": kind,
            "nullable": True,
            "metadata": {
                "delta.columnMapping.id": number,
                "delta.columnMapping.physicalName": f"col-{number}",
            },
        }
        for number, (name, kind) in enumerate({"at": "timestamp", "x": "double", "zone": "string"}.items(), 1)
    ]
    metadata = {
        "id": "1",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": [],
        "configuration": {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "3"},
    }
    Path("t").mkdir()
    frame.set_axis(["col-1", "col-2", "col-3"], axis=1).to_parquet("t/a.parquet", index=False)
    file = {"path": "a.parquet", "partitionValues": {}, "size": Path("t/a.parquet").stat().st_size}
    file |= {
        "modificationTime": NOW * 1000,
        "dataChange": True,
        "stats": json.dumps({"numRecords": len(frame)}),
    }
    commit(0, {"protocol": protocol}, {"metaData": metadata}, {"add": file})
    monitor = monitor_of("t")
    assert_has_the_numbers_of(frame, monitor, monitor_of)

    deleted = np.flatnonzero(frame.x > 1).tolist()
    commit(1, {"remove": file}, {"add": file | {"deletionVector": deletion_vector(deleted)}})
    assert_has_the_numbers_of(frame.drop(deleted), monitor, monitor_of)


def test_a_file_that_is_gone_fails_the_refresh(monitor_of):
    deltalake.write_deltalake("t", rows(), partition_by=["zone"])
    next(Path("t").glob("*/*.parquet")).unlink()
    with pytest.raises(DriftError, match=r"parquet: cannot be read: No such file"):
        monitor_of("t").refresh(NOW)


def test_a_file_of_rows_from_before_any_window_is_not_read(monitor_of):
    deltalake.write_deltalake("t", rows().assign(at=lambda frame: frame["at"] - pd.Timedelta(days=400)))
    next(Path("t").glob("*.parquet")).unlink()
    deltalake.write_deltalake("t", rows(), mode="append")
    assert_has_the_numbers_of(rows(), monitor_of("t"), monitor_of)
