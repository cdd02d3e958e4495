"""`pannier erase`."""

from typing import Annotated

import typer

from pannier.terminal import JsonFlag, echo, open_shop, print_json


def erase(
    shoppers: Annotated[list[str], typer.Argument(metavar="SHOPPER...")], as_json: JsonFlag = False
) -> None:
    """Delete shoppers' transactions for good; later imports do not bring them back."""
    from app.database import erasure

    with open_shop(create=False) as shop:
        counts = list(erasure.erase(shop.database, shoppers).values())
    # The ids are not repeated, since this output may end in a log.
    unknown = [position for position, count in enumerate(counts, 1) if not count]
    if as_json:
        print_json({"shoppers": len(counts), "erased_transactions": sum(counts), "none_stored": unknown})
        return
    echo(f"Erased {sum(counts):,} transactions of {len(counts) - len(unknown):,} shoppers.")
    if unknown:
        echo(f"Nothing was stored for the id in place {', '.join(map(str, unknown))}. Check its spelling.")
