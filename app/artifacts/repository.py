"""Where version folders are kept: on disk, or in S3 with a copy on disk to map into memory."""

import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from app.artifacts.bundle import Bundle
from app.artifacts.folder import read_folder, read_report, write_folder
from app.core.errors import BadInput, Unavailable
from app.core.scratch import flush

_Read = TypeVar("_Read")

_STAMP = "%Y%m%d-%H%M%S"
_DRAFT = ".draft-"
_CACHED = 3
_ABANDONED = timedelta(days=1)


class Damaged(Unavailable):
    """A version's files are missing or unfit, though the place that keeps them can be reached."""

    def __init__(self, model: str, version: str, cause: str) -> None:
        super().__init__(
            f"Version {version} of {model!r} cannot be loaded: {cause}. "
            "Check PANNIER_ARTIFACTS, activate another version, or train again."
        )
        self.cause = cause


def new_version() -> str:
    return f"{datetime.now(UTC):{_STAMP}}-{secrets.token_hex(2)}"


def trained_at(version: str) -> datetime:
    return datetime.strptime(version.rpartition("-")[0], _STAMP).replace(tzinfo=UTC)


class Artifacts:
    def __init__(self, location: str | None, home: Path) -> None:
        self._bucket = None
        self._root = Path(location or home / "artifacts").expanduser().absolute()
        if location and location.startswith("s3://"):
            if not find_spec("s3fs"):
                raise BadInput("S3 needs an extra. Install Pannier again with it, as in: pip install '.[s3]'")
            from app.artifacts.bucket import Bucket

            self._bucket = Bucket(location)
            self._root = (home / "cache").expanduser().absolute()
        elif location and "://" in location:
            raise BadInput("PANNIER_ARTIFACTS must be a folder or s3://bucket/prefix.")

    def write(self, bundle: Bundle, manifest: dict[str, Any], report: str | None = None) -> None:
        """`manifest` names at least the model and the version."""
        with self._publishing(manifest["model"], manifest["version"]) as draft:
            write_folder(draft, bundle, manifest, report)

    def copy_from(self, source: "Artifacts", model: str, version: str) -> None:
        source.load(model, version)
        self.remove(model, version)  # what an interrupted copy left
        with self._publishing(model, version) as draft:
            shutil.copytree(
                source._root / model / version, draft, dirs_exist_ok=True, ignore_dangling_symlinks=True
            )

    def load(self, model: str, version: str) -> tuple[Bundle, dict[str, Any]]:
        return self._read(model, version, read_folder)

    def report(self, model: str, version: str) -> bytes:
        return self._read(model, version, read_report)

    def _read(self, model: str, version: str, read: Callable[[Path], _Read]) -> _Read:
        folder = self._root / model / version
        try:
            if self._bucket and not folder.exists():
                self._trim_cache(model)
                with self._draft(model) as draft:
                    self._bucket.download(model, version, draft)
                    _protect(draft)
                    with suppress(OSError):  # another worker was quicker
                        draft.rename(folder)
            return read(folder)
        except (OSError, ValueError) as damage:
            if self._bucket:
                shutil.rmtree(folder, ignore_errors=True)
            raise Damaged(model, version, str(damage)) from None

    def remove(self, model: str, version: str) -> None:
        if self._bucket:
            self._bucket.remove(model, version)
        shutil.rmtree(self._root / model / version, ignore_errors=True)

    def remove_old_drafts(self, model: str) -> None:
        """Remove what killed trainers left half written."""
        for draft in (self._root / model).glob(f"{_DRAFT}*"):
            if time.time() - draft.stat().st_mtime > _ABANDONED.total_seconds():
                shutil.rmtree(draft, ignore_errors=True)

    @contextmanager
    def _publishing(self, model: str, version: str) -> Iterator[Path]:
        try:
            with self._draft(model) as draft:
                yield draft
                if self._bucket:
                    self._bucket.upload(draft, model, version)
                    return
                _protect(draft)
                for path in [*draft.rglob("*"), draft]:
                    flush(path)
                draft.rename(self._root / model / version)
            flush(self._root / model)
        except OSError as failure:
            raise Unavailable(
                f"Version {version} of {model!r} could not be written to {self._root}: "
                f"{failure.strerror or failure}. Check the permissions and the free space."
            ) from None

    @contextmanager
    def _draft(self, model: str) -> Iterator[Path]:
        (self._root / model).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=self._root / model) as scratch:
            Path(scratch, "version").mkdir()
            yield Path(scratch, "version")

    def _trim_cache(self, model: str) -> None:
        """A process that has mapped a removed file keeps its contents."""
        for folder in sorted((self._root / model).glob("[!.]*"), key=os.path.getmtime)[:-_CACHED]:
            shutil.rmtree(folder, ignore_errors=True)


def _protect(folder: Path) -> None:
    """Servers map these files, so a write to one would change their answers, or crash them."""
    if os.name == "posix":  # elsewhere a mapped file cannot be written, and a read-only one cannot be removed
        for path in filter(Path.is_file, folder.rglob("*")):
            path.chmod(path.stat().st_mode & ~0o222)
