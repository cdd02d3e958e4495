import json
import os

import numpy as np
import pytest

from app.artifacts.bundle import Bundle
from app.artifacts.repository import Artifacts
from app.core.errors import BadInput, Unavailable
from tests.support.versions import overwrite

WEIGHTS = np.arange(12, dtype=np.float32).reshape(3, 4).T  # not contiguous
BUNDLE = Bundle(
    {"w": WEIGHTS, "none": np.zeros((0, 2))}, {"items": ["Käse"]}, {"part": Bundle({"n": np.array(3)})}
)


@pytest.fixture(params=["disk", "s3"])
def location(request, tmp_path):
    return str(tmp_path / "kept") if request.param == "disk" else request.getfixturevalue("s3").url


@pytest.fixture
def folder(tmp_path):
    Artifacts(None, tmp_path).write(BUNDLE, {"model": "m", "version": "v"})
    return tmp_path / "artifacts/m/v"


def test_a_version_written_on_one_machine_loads_on_another(location, tmp_path):
    trainer, replica, late = (Artifacts(location, tmp_path / home) for home in "abc")
    trainer.write(BUNDLE, {"model": "m", "version": "v", "seed": 7})
    bundle, manifest = replica.load("m", "v")
    np.testing.assert_array_equal(bundle.arrays["w"], WEIGHTS, strict=True)
    assert (bundle.values, bundle.parts["part"].arrays["n"], bundle.arrays["none"].shape) == (
        BUNDLE.values,
        3,
        (0, 2),
    )
    assert (manifest["format"], manifest["seed"]) == (2, 7)
    trainer.remove("m", "v")
    assert bundle.arrays["w"].sum() == 66
    with pytest.raises(Unavailable, match="PANNIER_ARTIFACTS"):
        late.load("m", "v")


def test_a_version_is_immutable(folder, tmp_path):
    assert {path.stat().st_mode & 0o222 for path in folder.rglob("*.*")} == {0}
    artifacts = Artifacts(None, tmp_path)
    artifacts.load("m", "v")[0].arrays["w"][:] = 0
    with pytest.raises(Unavailable):
        artifacts.write(Bundle(), {"model": "m", "version": "v"})
    assert artifacts.load("m", "v")[0].arrays["w"].sum() == 66


def test_damage_to_any_file_is_found(folder, tmp_path):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".npy"}
    for path in files:
        whole = path.read_bytes()
        overwrite(path, whole[:-1])
        with pytest.raises(Unavailable, match="cannot be loaded"):
            Artifacts(None, tmp_path).load("m", "v")
        overwrite(path, whole)


@pytest.mark.parametrize(
    ("found", "origin"), [(3, "a newer Pannier"), (0, "no release"), ("1", "no release")]
)
def test_only_a_later_format_is_called_newer(folder, tmp_path, found, origin):
    overwrite(folder / "manifest.json", json.dumps({"format": found, "files": {}}).encode())
    with pytest.raises(Unavailable, match=origin):
        Artifacts(None, tmp_path).load("m", "v")


def test_what_would_need_pickle_is_refused_and_leaves_nothing(tmp_path):
    with pytest.raises(ValueError, match="pickle"):
        Artifacts(None, tmp_path).write(Bundle({"o": np.array([{}])}), {"model": "m", "version": "v"})
    assert not list((tmp_path / "artifacts/m").iterdir())


def test_only_abandoned_drafts_are_swept(folder, tmp_path):
    for name in (".draft-old", ".draft-new"):
        (folder.parent / name).mkdir()
    os.utime(folder.parent / ".draft-old", (0, 0))
    Artifacts(None, tmp_path).remove_old_drafts("m")
    assert sorted(path.name for path in folder.parent.iterdir()) == [".draft-new", "v"]


def test_other_schemes_are_refused(tmp_path):
    with pytest.raises(BadInput, match="s3://"):
        Artifacts("ftp://127.0.0.1/models", tmp_path)
