"""`pannier refresh`."""

from dataclasses import asdict

from app.core.errors import for_command_line
from pannier.terminal import JsonFlag, open_shop, print_result, progress_bars


def refresh(as_json: JsonFlag = False) -> None:
    """Recount what is selling, and with what, under the active baskets version's networks."""
    from training.refreshing import refresh_baskets

    with open_shop(create=False) as shop, progress_bars() as progress:
        outcome = refresh_baskets(shop, progress)
    print_result(as_json, {"models": [asdict(outcome)]}, for_command_line(outcome.headline), *outcome.summary)
