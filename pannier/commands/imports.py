"""`pannier imports`."""

from typing import Annotated, Any

import typer

from pannier.terminal import JsonFlag, echo, open_shop, print_json, print_rows

imports = typer.Typer(help="List and undo imports of orders and of product lists.", no_args_is_help=True)


@imports.command("list")
def list_imports(as_json: JsonFlag = False) -> None:
    """List the imports that can still be undone, newest first."""
    from app.database.imports import read_imports

    with open_shop(create=False) as shop:
        found = read_imports(shop.database)
    if as_json:
        print_json({"imports": found})
    elif found:
        rows = ((one["id"], one["created"], one["kind"], one["file"], _counts(one)) for one in found)
        print_rows(("Id", "Imported", "Kind", "File", "Result"), rows)
    else:
        echo("There is no import to undo.")


@imports.command()
def undo(
    import_id: Annotated[
        int | None, typer.Argument(metavar="[ID]", min=1, max=2**63 - 1, help="The newest unless given.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Put back what an import changed. What has changed again since is left."""
    from app.database.undo import undo_import

    with open_shop(create=False) as shop:
        report = undo_import(shop.database, import_id)
    if as_json:
        print_json(report)
        return
    echo("Undid import {id}, of {file}.".format_map(report["undone"]))
    for kind, why in (("transactions", "changed again since"), ("items", "changed again or still sold")):
        told = report[kind]
        echo(f"{kind.capitalize()}: {told['removed']:,} removed, {told['restored']:,} restored.")
        if told["left"]:
            named = f", such as {', '.join(told['left_ids'])}" if told["left_ids"] else ""
            echo(f"  Left, as {why}: {told['left']:,}{named}.")


def _counts(entry: dict[str, Any]) -> str:
    return ", ".join(f"{count:,} {result}" for result, count in entry["counts"].items() if count)
