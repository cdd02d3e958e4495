"""Logs as JSON lines, or as plain lines on a terminal."""

import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class Log(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._stream = sys.stderr
        self._plain = self._stream.isatty()

    def emit(self, record: logging.LogRecord) -> None:
        fields: dict[str, Any] = {"request_id": current} if (current := request_id.get()) else {}
        if record.exc_info and (failure := record.exc_info[1]):
            # An exception's own text may quote a shopper's id, so only its kind and place are kept.
            fields |= {
                "exception": type(failure).__name__,
                "traceback": "".join(traceback.format_tb(failure.__traceback__)),
            }
        self.write(record.levelname.lower(), record.getMessage().encode(errors="replace").decode(), fields)

    def write(self, level: str, message: str, fields: dict[str, Any]) -> None:
        """The line of each request comes straight here, since `logging` would add a tenth to its cost."""
        now = datetime.now(UTC)
        if self._plain:
            line = " ".join(
                [f"{now:%H:%M:%S}", message, *(f"{name}={value}" for name, value in fields.items())]
            )
        else:
            line = orjson.dumps({"time": now, "level": level, "message": message, **fields}).decode()
        try:
            self._stream.write(line + "\n")
        except OSError:  # a full disk or a closed pipe must not fail requests
            return


def start_logging() -> None:
    logging.basicConfig(handlers=[Log()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("pannier", "uvicorn"):
        logging.getLogger(name).setLevel(logging.INFO)
