"""A version's folder: .npy arrays, JSON values, a report, and a manifest with their checksums."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from app.artifacts.bundle import Bundle

FORMAT = 2
MANIFEST = "manifest.json"
_VALUES = "values.json"
_REPORT = "report.html"


def write_folder(folder: Path, bundle: Bundle, manifest: dict[str, Any], report: str | None) -> None:
    _write_bundle(folder, bundle)
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): _checksum(path) for path in paths}
    checksums: dict[str, Any] = {"files": files}
    if report is not None:  # listed apart: a seed does not fix its bytes, and serving does not need it
        (folder / _REPORT).write_bytes(report.encode())
        checksums["report"] = _checksum(folder / _REPORT)
    _write_json(folder / MANIFEST, {"format": FORMAT, **manifest, **checksums})


def read_folder(folder: Path) -> tuple[Bundle, dict[str, Any]]:
    """The bundle and its manifest, after checking their bytes. Raises ValueError or OSError if unfit."""
    manifest = _read_manifest(folder)
    for name, checksum in manifest["files"].items():
        _verify(folder, name, checksum)
    return _read_bundle(folder), manifest


def read_report(folder: Path) -> bytes:
    """Checks only that one file. Raises as `read_folder` does."""
    _verify(folder, _REPORT, _read_manifest(folder).get("report"))
    return (folder / _REPORT).read_bytes()


def _read_manifest(folder: Path) -> dict[str, Any]:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if not isinstance(manifest, dict) or not {"format", "files"} <= manifest.keys():
        raise ValueError(f"{MANIFEST} is incomplete")
    if (found := manifest["format"]) not in range(1, FORMAT + 1):
        newer = isinstance(found, int) and found > FORMAT
        origin = "a newer Pannier, so upgrade this one" if newer else "no release of Pannier"
        raise ValueError(f"its format {found} comes from {origin}")
    return manifest


def _verify(folder: Path, name: str, checksum: str | None) -> None:
    if _checksum(folder / name) != checksum:
        raise ValueError(f"{name} does not match its checksum")


def _write_bundle(folder: Path, bundle: Bundle) -> None:
    folder.mkdir(exist_ok=True)
    for name, array in bundle.arrays.items():
        np.save(folder / f"{name}.npy", np.asarray(array, order="C"), allow_pickle=False)
    index = {"arrays": list(bundle.arrays), "parts": list(bundle.parts), "values": dict(bundle.values)}
    _write_json(folder / _VALUES, index)
    for name, part in bundle.parts.items():
        _write_bundle(folder / name, part)


def _read_bundle(folder: Path) -> Bundle:
    index = json.loads((folder / _VALUES).read_bytes())
    return Bundle(
        {name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c")) for name in index["arrays"]},
        index["values"],
        {name: _read_bundle(folder / name) for name in index["parts"]},
    )


def _write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, allow_nan=False, indent=1), "utf-8")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
