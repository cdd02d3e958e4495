"""The deliveries that the database could not take in time, as files in the home."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from app.core.errors import Unavailable
from app.core.scratch import flush, scratch_folder


class Queue:
    def __init__(self, home: Path) -> None:
        self._folder = home.expanduser().absolute() / "webhooks"

    def add(self, platform: str, received_us: int, content: str) -> None:
        """Once this returns, the file is whole and survives a power cut."""
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with scratch_folder(self._folder) as scratch:
                draft = scratch / f"{received_us}-{platform}-{os.urandom(4).hex()}.json"
                draft.write_text(content, "utf-8")
                flush(draft)
                draft.rename(self._folder / draft.name)
            flush(self._folder)
            flush(self._folder.parent)
        except OSError as failure:
            raise Unavailable(
                f"The database cannot take this now, nor can PANNIER_HOME keep it: {failure.strerror}."
            ) from None

    def is_empty(self) -> bool:
        return next(self._folder.glob("*.json"), None) is None

    def times(self, platform: str) -> list[int]:
        """When each of a platform's deliveries was received."""
        return [int(path.name.partition("-")[0]) for path in self._folder.glob(f"*-{platform}-*.json")]

    @contextmanager
    def claim(self) -> Iterator[list[Path]]:
        """The files to apply and delete, oldest first. There are none while another process has them."""
        with ExitStack() as stack:
            files = []
            with suppress(Timeout):
                stack.enter_context(FileLock(self._folder / "lock", blocking=False))
                files = sorted(self._folder.glob("*.json"))
            yield files
