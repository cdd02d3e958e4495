"""`pannier import`: order files to the store."""

from pathlib import Path

from pannier.terminal import open_store, say


def import_orders(files: list[Path]) -> None:
    """Store the transactions of order files, each file whole or not at all."""
    import polars as pl

    from app.lines import LINES
    from app.settings import load_settings
    from app.store.transactions import store_transactions

    settings = load_settings()
    with open_store(settings, create=True) as database:
        for path in files:
            frame = (
                pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, infer_schema=False)
            )
            if frame.schema.get("time") == pl.String:
                frame = frame.with_columns(pl.col("time").str.to_datetime(time_zone="UTC"))
            defaults = {"quantity": 1.0, "cancelled": False}
            lines = frame.select(
                (pl.col(name) if name in frame else pl.lit(defaults.get(name))).cast(kind).alias(name)
                for name, kind in LINES.items()
            )
            stored = store_transactions(database, [lines], timezone=settings.timezone)
            say(f"{path}: {stored.new.transactions:,} new transactions.")
