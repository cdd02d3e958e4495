"""`score`, `generate`, `status`, `erase`, `backup` and `restore` on the trained shop."""

import json

import polars as pl
import pytest

from tests.support.replies import ok, recommended


@pytest.fixture
def run(shop, origin):
    def succeed(*words):
        result = shop.run(*words)
        assert result.exit_code == 0, result.stderr
        return result

    succeed("restore", origin.folder / "backup")
    return succeed


def test_the_campaign_list_agrees_with_the_routes(run, simulated, sqlite_server):
    run("score", "list.parquet", "--recommend", 2, "--as-of", "2024-11-01")
    rows = pl.read_parquet("list.parquet")
    assert rows.columns[:7] == [
        "shopper_id",
        "probability",
        "decile",
        "cluster",
        "last_purchase",
        "as_of",
        "model_version",
    ]
    assert set(rows["shopper_id"]) == set(simulated.lines["shopper_id"].drop_nulls())
    assert rows["probability"].is_sorted(descending=True)
    assert (rows["decile"].is_sorted(), rows["decile"].unique().to_list()) == (True, list(range(1, 11)))
    best = rows.row(0, named=True)
    served = ok(
        sqlite_server.http.post("/propensity", json={"shopper_id": best["shopper_id"], "as_of": "2024-11-01"})
    )
    assert (best["probability"], best["cluster"]) == (pytest.approx(served["probability"]), served["cluster"])
    theirs = simulated.lines.filter(
        pl.col("time") <= best["as_of"],
        pl.col("quantity") > 0,
        shopper_id=best["shopper_id"],
        status="sale",
    )
    assert best["last_purchase"] == theirs["time"].max()


def test_scoring_given_shoppers_says_who_was_left_out(run, shop, sqlite_server):
    (shop.folder / "some.csv").write_text("customer id\nc17\nnobody\n")
    assert "Left out 1" in run("score", "list.csv", "--input", "some.csv", "--recommend", 2).stderr
    [row] = pl.read_csv("list.csv").to_dicts()
    assert [row["item_1"], row["item_2"]] == list(recommended(sqlite_server.http, shopper_id="c17", k=2))


def test_a_table_comes_back_with_its_scores(run, shop, visits):
    visits.write_csv("visits.csv")
    run("score", "scored.csv", "--model", "visits", "--input", "visits.csv")
    scored = pl.read_csv("scored.csv")
    assert scored.select(visits.columns).equals(visits)
    assert scored.filter(decile=1)["bought"].mean() > 3 * scored.filter(decile=10)["bought"].mean()
    assert "--input" in shop.run("score", "scored.csv", "--model", "visits").stderr


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_generated_files_import_only_where_they_are_wanted(run, shop, suffix, monkeypatch):
    out = f"made.{suffix}"
    run("generate", out, "--count", 2_100, "--seed", 3, "--with-quantities", "--containing", "flour")
    assert "--allow-synthetic" in shop.run("import", out).stderr
    monkeypatch.setenv("PANNIER_HOME", "simulation")
    run("import", out)
    run("export", "back.parquet")
    back = pl.read_parquet("back.parquet")
    assert back["transaction_id"].n_unique() == len(back.filter(item="flour")) == 2_100
    assert (back["quantity"].min() > 0, back["price"].null_count()) == (True, 0)


def test_an_erased_shopper_leaves_no_bytes_and_an_import_does_not_bring_them_back(run, shop):
    (shop.folder / "old.csv").write_text(
        "order_id,customer_id,date,sku\nx1,leaver@shop.example,2024-11-01,tea\nx2,c1,2024-11-01,tea\n"
    )
    run("import", "old.csv")
    assert "Erased 1 transactions" in run("erase", "leaver@shop.example").stdout
    assert "erased" in run("import", "old.csv").stdout
    assert not [
        path for path in (shop.folder / ".pannier").glob("pannier.db*") if b"leaver" in path.read_bytes()
    ]


def test_a_backup_of_postgres_restores_whole_and_only_into_an_empty_store(postgres_site, origin, shop):
    postgres_site.run("keys", "create", "--name", "till")
    postgres_site.run("backup", "copy")
    assert "exists already" in postgres_site.run("backup", "copy", exit_code=1).stderr
    assert "empty database" in postgres_site.run("restore", "copy", exit_code=1).stderr
    assert shop.run("restore", "copy").exit_code == 0
    assert "till" in shop.run("keys", "list").stdout
    assert json.loads(shop.run("status", "--json").stdout) | {"store": None} == origin.json("status") | {
        "store": None
    }
    shop.run("export", "here.parquet", "--returns")
    origin.run("export", shop.folder / "there.parquet", "--returns")
    assert pl.read_parquet("here.parquet").equals(pl.read_parquet("there.parquet"))
    assert shop.run("generate", "made.csv", "--count", 1).exit_code == 0
