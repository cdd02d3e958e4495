import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
from playwright.sync_api import expect

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(keyed, script, *words):
    settings = {"PANNIER_URL": keyed.url, "PANNIER_API_KEY": keyed.keys["read"], "no_proxy": "127.0.0.1"}
    command = [sys.executable, "-I", "-S", EXAMPLES / script, *words]  # with nothing installed
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_storefront_follows_its_cart_with_a_public_key(keyed, storefront, page):
    folder, url = storefront
    shutil.copytree(EXAMPLES / "storefront", folder, dirs_exist_ok=True)
    text = (folder / "index.html").read_text().replace("http://127.0.0.1:8000", keyed.url)
    (folder / "index.html").write_text(text.replace("YOUR_PUBLIC_KEY", keyed.keys["public"]))
    cart = ["flour", "eggs"]
    with page.expect_response(f"{keyed.url}/recommend") as answered:
        page.goto(url)
    for _ in range(2):
        assert answered.value.request.post_data_json["items"] == cart
        suggested = answered.value.json()["recommendations"]
        assert len(suggested) == 4
        expect(page.locator("[part=name]")).to_have_text([entry["name"] for entry in suggested])
        with page.expect_response(f"{keyed.url}/recommend") as answered:
            page.get_by_role("button").first.click()
        expect(page.locator("#cart li").last).to_have_text(suggested[0]["name"])
        cart.append(suggested[0]["item"])


def test_the_nightly_list_holds_the_undecided_with_a_control_group(keyed, tmp_path):
    run(keyed, "nightly_campaign.py", tmp_path / "lists")
    [written] = (tmp_path / "lists").iterdir()
    rows = list(csv.DictReader(written.read_text().splitlines()))
    assert (written.suffix, {row["group"] for row in rows}) == (".csv", {"contact", "control"})
    assert all(0.2 <= float(row["probability"]) <= 0.8 and row["item_3"] for row in rows)


def test_the_simulated_zone_serves_about_as_many_orders_as_it_really_would(keyed, simulated):
    bought = simulated.lines.filter(pl.col("quantity") > 0, status="sale")
    best_sellers = bought["item"].value_counts(sort=True)["item"]
    rows = run(keyed, "pick_zone.py").splitlines()[1:]
    assert len(rows) == 5
    for size, _, share in map(str.split, rows):
        inside = pl.col("item").is_in(best_sellers[: int(size)].to_list()).all()
        really = bought.group_by("transaction_id").agg(inside)["item"].mean()
        assert abs(float(share.rstrip("%")) / 100 - really) < 0.08
