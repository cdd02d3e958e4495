"""Version folders in S3. Credentials and the endpoint come from AWS's usual settings."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from botocore.exceptions import BotoCoreError
from s3fs import S3FileSystem

from app.core.errors import Unavailable

_CONFIG = {
    "connect_timeout": 3,
    "read_timeout": 15,
    "retries": {"max_attempts": 1},
    # Many providers refuse the checksum headers that botocore adds by default. Versions carry their own.
    "request_checksum_calculation": "when_required",
    "response_checksum_validation": "when_required",
}


class Bucket:
    """A folder counts only once the database records its version, so it need not appear all at once."""

    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/")
        self._s3 = S3FileSystem(config_kwargs=_CONFIG, use_listings_cache=False, skip_instance_cache=True)
        self._s3.retries = 2

    def upload(self, folder: Path, model: str, version: str) -> None:
        paths = [path for path in folder.rglob("*") if path.is_file()]
        keys = [f"{self._url}/{model}/{version}/{path.relative_to(folder).as_posix()}" for path in paths]
        with self._reaching():
            self._s3.put(list(map(str, paths)), keys)

    def download(self, model: str, version: str, folder: Path) -> None:
        """Leaves the folder empty if the bucket lacks the version."""
        with self._reaching(), suppress(FileNotFoundError):
            self._s3.get(f"{self._url}/{model}/{version}/", f"{folder}/", recursive=True)

    def remove(self, model: str, version: str) -> None:
        """One file at a time: a bulk deletion needs a checksum header, and s3fs ignores its failures."""
        with self._reaching():
            for key in self._s3.find(f"{self._url}/{model}/{version}/"):
                self._s3.rm_file(key)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (OSError, BotoCoreError) as failure:
            raise Unavailable(
                f"{self._url} cannot be used: {type(failure).__name__}: {failure}. "
                "Check PANNIER_ARTIFACTS, the bucket and the AWS credentials."
            ) from None
