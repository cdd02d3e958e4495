import csv

import polars as pl
import pytest

from app.core.errors import BadInput
from app.importer.output import write_frames

FRAME = pl.DataFrame({"=name": ["=1+1", "+1", "-x", "@a", "\tb", "plain", None], "amount": [-1.5] * 7})
READERS = {".csv": pl.read_csv, ".parquet": pl.read_parquet, ".jsonl": pl.read_ndjson}


@pytest.mark.parametrize("suffix", READERS)
def test_frames_are_joined(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    frames = [
        pl.DataFrame({"n": range(start, end)}, {"n": pl.Int64})
        for start, end in [(0, 0), (0, 2), *((n, n + 1) for n in range(2, 15))]
    ]
    assert write_frames(path, frames) == 15
    assert READERS[suffix](path)["n"].to_list() == list(range(15))
    assert list(tmp_path.iterdir()) == [path]


def test_no_text_in_a_csv_starts_a_formula(tmp_path):
    write_frames(tmp_path / "out.csv", [FRAME])
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["'=name", "'=1+1", "'+1", "'-x", "'@a", "'\tb", "plain", ""]
    assert rows[1][1] == "-1.5"


@pytest.mark.parametrize("suffix", READERS)
def test_a_failure_spares_the_old_file(tmp_path, suffix):
    def failing():
        yield FRAME
        raise KeyboardInterrupt

    path = tmp_path / f"out{suffix}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_frames(path, failing())
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.parametrize("name", ["out.xls", "nowhere/out.csv"])
def test_a_bad_target_is_refused_before_any_work(tmp_path, name):
    frames = iter([FRAME])
    with pytest.raises(BadInput):
        write_frames(tmp_path / name, frames)
    assert next(frames) is FRAME
