"""`pannier status`."""

from typing import Any

from app.core.errors import for_command_line
from pannier.terminal import JsonFlag, echo, open_shop, print_json


def status(as_json: JsonFlag = False) -> None:
    """Show what is stored, the shop's clock, the webhooks' deliveries and the active versions."""
    from app.serving.versions import read_status

    with open_shop(create=False) as shop:
        found = read_status(shop)
    if as_json:
        print_json({"store": str(shop.database), **found})
        return
    for name in ("transactions", "purchases", "shoppers", "items"):
        echo(f"{name.capitalize():<14}{found[name]:,}")
    echo(f"{'Clock':<14}{found['clock'] or 'none: no transaction has a time'}")
    for platform, feed in found["feeds"].items():
        _show_feed(platform, feed)
    for model, version in found["models"].items():
        echo(f"{'Model':<14}{model}, {f'version {version}' if version else 'no active version'}")
        refreshed = found["refreshed"].get(model)
        remarks = (
            refreshed and f"Refreshed {refreshed}.",
            found["warnings"].get(model),
            found["not_updated"].get(model),
        )
        for remark in filter(None, remarks):
            echo(f"{'':<14}{for_command_line(remark)}")
    if not found["models"]:
        echo(f"{'Models':<14}none yet: run `pannier train`")


def _show_feed(platform: str, feed: dict[str, Any]) -> None:
    counts = feed["deliveries"] | {"queued": feed["queued"]}
    counted = ", ".join(f"{count:,} {result}" for result, count in counts.items() if count)
    last = f"last delivery {feed['last_delivery']}: {counted}" if counted else "no delivery yet"
    echo(f"{'Feed':<14}{platform}, {last}")
    if unreadable := feed["last_unreadable"]:
        echo(f"{'':<14}Last unreadable at {unreadable['time']}: {unreadable['cause']}")
