import copy
import json
from contextlib import chdir

import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.metrics import roc_auc_score

from app.artifacts.repository import Artifacts
from tests.conftest import Shop
from training.kinds import KINDS
from training.propensity.evaluation import figures
from training.report import propensity
from training.report.page import render

QUICK = "[paper_baskets]\nsteps = 20\nfolds = 2\nhidden_sizes = [8, 16]\n[paper_propensity]\nepochs = 5\n"
PROPENSITY = ["Telling the outcomes apart", "Calibration", "ROC curve", "Lift", "Held-out AUC", "Size"]
CHARTS = {
    ("baskets", "default"): [
        "A missing item found",
        "Calibration",
        "The recommender",
        "The generator",
        "Basket sizes",
        "Best-sellers",
    ],
    ("baskets", "paper"): ["Errors by hidden size", "Learning curve", "ROC curve", "Generated against real"],
    ("shoppers", "default"): PROPENSITY,
    ("shoppers", "paper"): PROPENSITY,
    ("visits", "default"): PROPENSITY,
}
MARKUP = "</script><img src=x onerror=alert(1)>'\"&"


@pytest.fixture(scope="module")
def trained(origin, tmp_path_factory):
    """A shop with a version of each kind and recipe."""
    shop = Shop(tmp_path_factory.mktemp("reports"))
    (shop.folder / "quick.toml").write_text(QUICK)
    with chdir(shop.folder):
        shop.run("restore", origin.folder / "backup")
        shop.told = shop.run("train", "--recipe", "paper", "--config", "quick.toml", "--no-activate").stdout
        versions = json.loads(shop.run("models", "list", "--json").stdout)["versions"]
    artifacts = Artifacts(None, shop.folder / ".pannier")
    shop.versions = {(v["model"], v["recipe"]): artifacts.load(v["model"], v["version"]) for v in versions}
    return shop


@pytest.mark.parametrize(("model", "recipe"), CHARTS)
def test_the_saved_file_shows_its_verdict_and_draws_its_charts(trained, page, model, recipe):
    manifest = trained.versions[model, recipe][1]
    with chdir(trained.folder):
        assert trained.run("models", "report", model, manifest["version"]).exit_code == 0
    page.goto((trained.folder / f"{model}-{manifest['version']}.html").as_uri())
    expect(page.get_by_role("heading", level=1)).to_have_text(manifest["verdict"])
    for title in CHARTS[model, recipe]:
        canvas = page.get_by_role("img", name=f"Chart: {title}").first.element_handle()
        page.wait_for_function(
            "canvas => Chart.getChart(canvas)?.data.datasets[0].data.length > 1", arg=canvas
        )
    assert "None" not in page.inner_text("main")


def test_training_says_how_to_get_it_and_no_other_file_is_overwritten(trained):
    assert (
        f"pannier models report baskets {trained.versions['baskets', 'paper'][1]['version']}" in trained.told
    )
    with chdir(trained.folder):
        assert ".html" in trained.run("models", "report", "baskets", "--out", "quick.toml").stderr
    assert (trained.folder / "quick.toml").read_text() == QUICK


def test_a_shops_text_stays_text(trained, page, tmp_path):
    bundle, manifest = trained.versions["baskets", "default"]
    manifest = manifest | {"summary": [MARKUP], "objection": MARKUP}
    file = tmp_path / "report.html"
    file.write_text(
        render(manifest, KINDS["baskets"].report(manifest["metrics"], bundle, lambda _: MARKUP), MARKUP),
        "utf-8",
    )
    page.goto(file.as_uri())
    expect(page.get_by_role("listitem")).to_have_text(MARKUP)
    canvas = page.get_by_role("img", name="Chart: Best-sellers").element_handle()
    assert page.wait_for_function("c => Chart.getChart(c)?.data.labels[0]", arg=canvas).json_value() == MARKUP
    assert page.locator("img").count() == 0


def places(figures):
    """Each dictionary within, with each of its keys. One entry of a list stands for all."""
    if isinstance(figures, list) and figures:
        yield from places(figures[0])
    for key in figures if isinstance(figures, dict) else ():
        yield figures, key
        yield from places(figures[key])


@pytest.mark.parametrize(("model", "recipe"), CHARTS)
def test_any_figure_may_be_unmeasured(trained, model, recipe):
    bundle, manifest = trained.versions[model, recipe]
    manifest, spec = copy.deepcopy(manifest), KINDS[manifest["kind"]]
    for holder, key in places(manifest["metrics"]):
        kept, holder[key] = holder[key], None
        assert spec.report(manifest["metrics"], bundle, str).verdict, key
        holder[key] = kept
    manifest["metrics"] = dict.fromkeys(manifest["metrics"])
    page = render(manifest, spec.report(manifest["metrics"], bundle, str), None)
    assert ("could not be measured" in page, "data-chart='" in page) == (True, False)


def test_the_curves_and_the_verdict_agree_with_the_cases():
    rng = np.random.default_rng(0)
    chances = rng.random(5_000)
    labels = rng.random(5_000) < chances**2
    held_out = {"rows": len(labels), "positives": int(labels.sum())}
    found = propensity.content({"network": figures(labels, chances), "held_out": held_out, "horizon_days": 7})
    curves = {
        p.title: p.chart["series"][0]["points"]
        for p in found.sections[0].panels
        if p and "series" in (p.chart or {})
    }
    false, true = zip(*curves["ROC curve"], strict=True)
    assert np.trapezoid(true, false) == pytest.approx(roc_auc_score(labels, chances), abs=0.01)
    top_rate = labels[np.argsort(chances)[-500:]].mean()
    assert curves["Lift"][0] == pytest.approx((0.1, top_rate / labels.mean()), abs=0.01)
    assert f"{top_rate:.0%} buy within 7 days; of all shoppers, {labels.mean():.0%}" in found.verdict
