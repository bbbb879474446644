"""Any file or config gives a result or one line. FUZZ_ROUNDS makes the search wider."""

import os
import random
from contextlib import closing
from pathlib import Path

from drift_exporter.config.data import Database, ReferenceSettings
from drift_exporter.config.loader import load_bytes
from drift_exporter.errors import DriftError
from drift_exporter.sources.engines.duck import Duck

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "25"))
PIECES = [
    *(bytes([byte]) for byte in b"\n\r\t ,;|\"'\\\0\xff{}[]:-#&*"),
    *"1e999 1.234,5 31/02/2024 01/02/24 P1DT2S $5 ² ٣ \ufeff drift_file 0001-01-01 <<: ~/x".encode().split(),
    b"9" * 400,
    b"nan",
]
FILES = {
    "csv": b'id,at,x,wait\n1,13/02/2024 10:00,1.10,0 days 00:00:30\n2,2024-02-01,"1,234.5",PT1S\n',
    "jsonl": b'{"at": "13/02/2024", "x": "1,5", "v": [1]}\n{"at": null, "x": 2, "o": {"a": 1}}\n',
}


def mutated(data, seed):
    chance = random.Random(seed)
    for _ in range(chance.randint(1, 4)):
        at = chance.randint(0, len(data))
        data = data[:at] + chance.choice([b"", *PIECES]) + data[at + chance.choice([0, 0, 1, 3, 30]) :]
    return data


def refusal(read, *arguments):
    try:
        read(*arguments)
    except DriftError as error:
        return str(error)
    return "read"


def test_files(tmp_path):
    def read(path):
        engine.fetch(f"SELECT hash(COLUMNS(*)) FROM {engine.relation(ReferenceSettings(file=path))[0]}")

    with closing(Duck(Database())) as engine:
        for seed in range(ROUNDS):
            ending = "csv" if seed % 4 else "jsonl"
            (path := tmp_path / f"{seed}.{ending}").write_bytes(mutated(FILES[ending], seed))
            outcome = refusal(read, path)
            assert outcome == "read" or (path.name in outcome and "\n" not in outcome), seed


def test_configs():
    path = Path(__file__).parents[1] / "config/full.yml"
    for seed in range(10 * ROUNDS):
        assert "\n" not in refusal(load_bytes, mutated(path.read_bytes(), seed), path), seed
