import csv

import numpy as np
import pytest

from drift_exporter.tools.sample import Sample, as_csv
from tests.monitor.desk import WATCHED, Desk
from tests.watching import DAY


@pytest.mark.parametrize("database", ["sqlite", "files"], indirect=True)
def test_ids_are_unreviewed_and_from_the_bin_that_grew(database, watch, run):
    desk = Desk(2)
    desk.columns["language"] = np.where(desk.after(1), desk.mix(0.4), desk.mix(0.05))
    desk.columns["size"] = desk.random.normal(size=2000) + desk.after(1) * 0.5
    watch(desk.load(database), **WATCHED | {"features": {"size": "numeric", "language": "categorical"}})

    def sampled(*arguments):
        printed = run("sample", *arguments, at=desk.end)
        header, *ids = printed.out.split()
        assert header == "id"
        return np.array(ids, dtype=int), printed.err

    unreviewed = ~desk.reviewed | (desk.at + desk.delay >= desk.end)
    wanted = set(np.flatnonzero(desk.after(1) & unreviewed & (desk.columns["language"] == "fr")))
    ids, said = sampled()
    assert len(set(ids)) == 139
    assert set(ids) < wanted
    assert "where language is fr" in said
    ids, said = sampled("--size", 5000)
    assert set(ids) == wanted
    assert "all that the window holds; 5,000 were wanted" in said
    assert desk.columns["size"][sampled("--feature", "size")[0]].min() > 0.5

    assert "choose one of size, language" in run("sample", "--feature", "sise", at=desk.end).err
    assert "no prediction is dated" in run("sample", at=desk.end + 30 * DAY).err


def test_no_id_becomes_a_formula_and_none_is_harmed_needlessly():
    harmless, formulas = (
        ["-12", "-1.5", "a,b", 'c"\nd', "e=f", "g\rh"],
        ["=1+1", "-1+1", "+1", "@a", " =a", "\tb"],
    )
    sample = Sample(("id",), [(one,) for one in harmless + formulas], 1, "x", True, [], 0, 0)
    read = [cell for (cell,) in csv.reader(as_csv(sample).splitlines(keepends=True))]
    assert read == ["id", *harmless, *(f"'{one}" for one in formulas)]
