"""`pannier status`."""

from pannier.terminal import JsonFlag, open_shop, print_json, say


def status(as_json: JsonFlag = False) -> None:
    """Show what is stored, the shop's clock and the active versions."""
    from app.store.reading import read_totals
    from app.store.versions import read_pointers, read_warnings
    from app.times import iso

    with open_shop(create=False) as shop:
        counts = read_totals(shop.database)._asdict()
        active = {model: pointer.active_version for model, pointer in read_pointers(shop.database).items()}
        warnings = read_warnings(shop.database)
    clock = iso(counts.pop("clock_us"))
    if as_json:
        print_json(
            {"store": str(shop.database), **counts, "clock": clock, "models": active, "warnings": warnings}
        )
        return
    for name, count in counts.items():
        say(f"{name.capitalize():<14}{count:,}")
    say(f"{'Clock':<14}{clock or 'none: no transaction has a time'}")
    for model, version in active.items():
        say(f"{'Model':<14}{model}, {f'version {version}' if version else 'no active version'}")
        if model in warnings:
            say(f"{'':<14}{warnings[model]}")
    if not active:
        say(f"{'Models':<14}none yet: run `pannier train`")
