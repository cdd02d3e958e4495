"""One immutable folder per version: .npy arrays, JSON values, and a manifest with their checksums."""

import hashlib
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from app.artifacts.bundle import Bundle
from app.errors import BadInput, Unavailable

FORMAT = 1
_MANIFEST = "manifest.json"
_VALUES = "values.json"


class Artifacts:
    def __init__(self, location: str) -> None:
        if "://" in location:
            raise BadInput("PANNIER_ARTIFACTS must be a folder on disk.")
        self.root = Path(location).expanduser().absolute()

    def write(self, bundle: Bundle, manifest: dict[str, Any]) -> None:
        """The folder appears whole or not at all. `manifest` names at least the model and the version."""
        home = self.root / manifest["model"]
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=home) as scratch:
            draft = Path(scratch, manifest["version"])
            _write_bundle(draft, bundle)
            files = {path.relative_to(draft).as_posix(): _checksum(path) for path in _files(draft)}
            _write_json(draft / _MANIFEST, {"format": FORMAT, **manifest, "files": files})
            for path in [*draft.rglob("*"), draft]:
                _flush(path)
            draft.rename(home / manifest["version"])
        _flush(home)

    def load(self, model: str, version: str) -> tuple[Bundle, dict[str, Any]]:
        """The bundle and its manifest, after checking every byte."""
        folder = self.root / model / version
        try:
            manifest = json.loads((folder / _MANIFEST).read_bytes())
            if manifest["format"] > FORMAT:
                raise Unavailable(
                    f"Version {version} of {model!r} has format {manifest['format']}, from a newer Pannier. "
                    "Upgrade Pannier, or train again."
                )
            for name, checksum in manifest["files"].items():
                if _checksum(folder / name) != checksum:
                    raise ValueError(f"{name} does not match its checksum")
            return _read_bundle(folder), manifest
        except (OSError, ValueError, KeyError, TypeError) as damage:
            raise Unavailable(
                f"Version {version} of {model!r} cannot be loaded: {damage}. "
                "Check PANNIER_ARTIFACTS, activate another version, or train again."
            ) from None

    def remove(self, model: str, version: str) -> None:
        shutil.rmtree(self.root / model / version, ignore_errors=True)


def _write_bundle(folder: Path, bundle: Bundle) -> None:
    folder.mkdir()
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


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, allow_nan=False, indent=1), "utf-8")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def _flush(path: Path) -> None:
    if os.name == "posix":  # elsewhere a folder cannot be opened
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
