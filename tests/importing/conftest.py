import json

import polars as pl
import pytest


class Importer:
    """Runs the import commands on a text, in a throwaway home."""

    def __init__(self, shop):
        self.shop = shop

    def run(self, content, *options, command="import"):
        (self.shop.folder / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return self.shop.run(command, "file", *options)

    def report(self, content, *options, command="import"):
        result = self.run(content, *options, "--json", command=command)
        assert result.exit_code == 0, result.stderr
        report = json.loads(result.stdout)
        return report["files"][0] if command == "import" else report

    def results(self, content, *options):
        report = self.report(content, *options)
        results = ("new", "unchanged", "replaced", "outdated", "erased")
        return {result: count for result in results if (count := report[result]["transactions"])}

    def exported(self, *options):
        assert self.shop.run("export", "all.parquet", *options).exit_code == 0
        return pl.read_parquet(self.shop.folder / "all.parquet")

    def baskets(self):
        return self.exported().group_by("transaction_id", maintain_order=True).agg("item")["item"].to_list()

    def details(self):
        """Each listed item's group, tags, cost, url and image."""
        return {
            item: (entry.group, entry.tags, entry.cost, entry.url, entry.image)
            for item, entry in self.catalogue().items()
            if entry.listed
        }

    def catalogue(self):
        from app.database.items import read_catalogue
        from pannier.terminal import open_shop

        with open_shop(create=False) as opened:
            return read_catalogue(opened.database)


@pytest.fixture
def importer(shop):
    return Importer(shop)
