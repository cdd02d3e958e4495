"""`pannier import-items`: a product list to the catalogue."""

from pathlib import Path

from pannier.terminal import open_store, say


def import_items(file: Path) -> None:
    """Merge names, categories, prices and availability into the catalogue."""
    import polars as pl

    from app.settings import load_settings
    from app.store.items import merge_items

    items = pl.read_csv(file, infer_schema=False).select(pl.col("^(item|name|category)$"))
    with open_store(load_settings(), create=True) as database:
        say(f"Merged {merge_items(database, items):,} items.")
