"""What holds for every kind of model. A new kind needs only its name in `MODELS`."""

import copy
from dataclasses import fields

import numpy as np
import pytest

from app.core.errors import BadInput
from app.core.settings import Settings
from app.serving.evaluation import warning_of
from app.serving.plan import parse_config
from app.serving.shop import Shop
from app.serving.versions import NotFinite, load_model
from training.gates import objection
from training.kinds import KINDS

MODELS = {"baskets": "baskets", "shoppers": "shoppers", "table": "visits"}
"""The model of each kind that the `origin` fixture has trained."""
pytestmark = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture
def trained(origin):
    with origin.database() as database:
        yield Shop(Settings(home=origin.folder / ".pannier"), database, KINDS)


def stored(origin, trained, kind):
    return trained.artifacts.load(MODELS[kind], origin.active(MODELS[kind]))


def test_it_loads_and_gives_the_same_answers_each_time(origin, trained, kind):
    first, second = (load_model(trained, MODELS[kind], origin.active(MODELS[kind])) for _ in range(2))
    assert len(first.probe()) > 0
    assert (first.probe() > 0).all()
    np.testing.assert_array_equal(first.probe(), second.probe())


def test_it_finds_the_planted_patterns_and_reports_them(origin, trained, kind):
    bundle, manifest = stored(origin, trained, kind)
    evaluation = KINDS[kind].evaluation(manifest["metrics"])
    assert (manifest["kind"], evaluation.beats_baseline, warning_of(evaluation)) == (kind, True, None)
    report = KINDS[kind].report(manifest["metrics"], bundle, str)
    assert report.verdict.endswith(".")
    assert any(panel and panel.chart for section in report.sections for panel in section.panels)


def test_the_gates_pass_its_equal_and_stop_an_unmeasured_version(origin, trained, kind):
    manifest = stored(origin, trained, kind)[1]
    assert objection(KINDS[kind], copy.deepcopy(manifest), manifest) is None
    unmeasured = manifest | {"metrics": dict.fromkeys(manifest["metrics"])}
    assert "could not be measured" in objection(KINDS[kind], unmeasured, manifest)


def test_a_version_with_a_number_that_is_not_finite_does_not_load(origin, trained, kind, tmp_path):
    bundle, manifest = stored(origin, trained, kind)
    shop = Shop(Settings(home=tmp_path), trained.database, KINDS)
    spoiled = bundle.plus(arrays={"spoiled": np.array([np.nan])})
    shop.artifacts.write(spoiled, {"model": "m", "version": "v", "kind": manifest["kind"]})
    with pytest.raises(NotFinite):
        load_model(shop, "m", "v")


def test_its_recorded_config_is_accepted_again_and_a_wrong_one_is_named(origin, trained, kind):
    recorded = stored(origin, trained, kind)[1]["config"]
    for table in KINDS[kind].config_types["default"]:
        assert parse_config({table: recorded[table]}, KINDS).model_dump(mode="json")[table] == recorded[table]
    for tables in KINDS[kind].config_types.values():
        for table, config_type in tables.items():
            for setting in (*(field.name for field in fields(config_type)), "no_such_setting"):
                with pytest.raises(BadInput, match=f"{table}.{setting}"):
                    parse_config({table: {setting: -1}}, KINDS)
