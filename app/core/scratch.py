"""Temporary folders that do not outlive a killed process for long, since they may hold a shop's orders.

Each is locked by the process that uses it. One whose lock is free was abandoned, and is removed.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = ".pannier-scratch-"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private, empty folder in the system's temporary folder, or else in `parent`."""
    with ExitStack() as stack:
        if parent is None:
            yield stack.enter_context(_locked(Path(tempfile.gettempdir())))
            return
        with suppress(OSError):  # this note lets a sweep of the system's folder find the other
            note = stack.enter_context(scratch_folder()).with_name("parent")
            note.write_bytes(os.fsencode(parent.absolute()))
        yield stack.enter_context(_locked(parent))


def flush(path: Path) -> None:
    """Make a file, or a folder's list of files, survive a power cut."""
    if os.name == "posix":  # elsewhere a folder cannot be opened
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def sweep_scratch(parent: Path | None = None) -> None:
    """Remove the abandoned folders there, or in the system's temporary folder."""
    with suppress(OSError):
        # A process makes `work` only once it holds the lock.
        for work in list((parent or Path(tempfile.gettempdir())).glob(f"{_PREFIX}*/work")):
            folder, note = work.parent, work.with_name("parent")
            with suppress(OSError):  # it is in use, or another user's
                with FileLock(folder / "lock", blocking=False):
                    elsewhere = os.fsdecode(note.read_bytes()) if note.exists() else None
                shutil.rmtree(folder)
                if elsewhere:
                    sweep_scratch(Path(elsewhere))


@contextmanager
def _locked(parent: Path) -> Iterator[Path]:
    sweep_scratch(parent)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, "lock"), thread_local=False),
    ):
        work = Path(folder, "work")
        work.mkdir()
        try:
            yield work
        finally:
            shutil.rmtree(work, ignore_errors=True)
