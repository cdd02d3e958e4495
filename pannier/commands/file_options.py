"""Options of the commands that read a user's file."""

from typing import Annotated

import typer

Encoding = Annotated[
    str | None, typer.Option(help="Text encoding, if it is not UTF-8, UTF-16 or Windows-1252.")
]
Sheet = Annotated[str | None, typer.Option(help="The worksheet to read, if several hold data.")]
