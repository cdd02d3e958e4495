"""How likely a purchase is, from a shopper's stored history or from a row of features."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import Field, model_validator

from app.core.baskets import Histories
from app.core.errors import BadInput, NotFound, PannierError
from app.core.times import FOREVER, UNDATED, as_days, iso, now_us, parse_time
from app.database.connection import Database
from app.database.histories import known_shoppers, read_histories
from app.propensity.model import Scores
from app.serving.fields import Name, ShopperId, StrictModel, Time
from app.serving.kinds import SHOPPERS
from app.serving.propensity_models import ShoppersModel, TableModel
from app.serving.registry import ModelSnapshot

Label = Annotated[str, Field(max_length=10_000)]
Answer = dict[str, Any] | PannierError


class PropensityRequest(StrictModel):
    model: Name = SHOPPERS
    shopper_id: ShopperId | None = None
    as_of: Time | None = Field(None, description="With `shopper_id`. The shop's clock unless given.")
    features: dict[Label, Label | bool | int | float | None] | None = Field(
        None, max_length=10_000, description="For a model of a table. Null is a missing value."
    )
    explain: bool = Field(False, description="Add the features that moved the score most.")

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if (self.shopper_id is None) == (self.features is None):
            raise ValueError("Give either shopper_id or features")
        if self.as_of is not None and self.shopper_id is None:
            raise ValueError("as_of goes with shopper_id; leave it out")
        return self


def propensity(
    snapshot: ModelSnapshot, database: Database, timezone: ZoneInfo, requests: Sequence[PropensityRequest]
) -> list[Answer]:
    """One answer or refusal per request, in order."""
    answers: dict[int, Answer] = {}
    groups: dict[tuple[str, bool], list[int]] = defaultdict(list)
    untils: dict[int, int] = {}
    for at, request in enumerate(requests):
        try:
            _check(snapshot.propensity(request.model), request)
            untils[at] = FOREVER if request.as_of is None else parse_time(request.as_of, timezone)
            groups[request.model, request.explain].append(at)
        except PannierError as refusal:
            answers[at] = refusal
    for (name, explain), members in groups.items():
        model = snapshot.propensity(name)
        scored: Iterator[Answer]
        if isinstance(model, TableModel):
            rows = [requests[at].features or {} for at in members]
            scored = _documents(model, model.scorer.score_rows(rows, explain))
        else:
            shoppers = [requests[at].shopper_id or "" for at in members]
            scored = _from_history(model, database, shoppers, [untils[at] for at in members], explain)
        answers.update(zip(members, scored, strict=True))
    return [answers[at] for at in range(len(requests))]


def score_shoppers(
    model: ShoppersModel, database: Database, shoppers: Sequence[str], untils_us: Sequence[int], explain: bool
) -> tuple[Scores, Histories, list[int]]:
    """With the histories that were read and the moments that were used. FOREVER is the newest transaction."""
    histories, newest_us, clock, _ = read_histories(database, shoppers, untils_us, model.code)
    newest_us = now_us() if newest_us == UNDATED else newest_us
    as_of_times = [newest_us if until == FOREVER else until for until in untils_us]
    return (
        model.scorer.score(histories, as_days(np.array(as_of_times)), explain, clock),
        histories,
        as_of_times,
    )


def _check(model: ShoppersModel | TableModel, request: PropensityRequest) -> None:
    if isinstance(model, ShoppersModel):
        if request.features is not None:
            raise BadInput(
                f"Model {model.name!r} scores stored history. Send shopper_id, or name another `model`."
            )
    elif request.features is None:
        raise BadInput(f"Model {model.name!r} was trained on a table. Send features in place of shopper_id.")
    else:
        model.scorer.check(request.features)


def _from_history(
    model: ShoppersModel, database: Database, shoppers: list[str], untils_us: list[int], explain: bool
) -> Iterator[Answer]:
    scores, histories, as_of_times = score_shoppers(model, database, shoppers, untils_us, explain)
    unknown = {shoppers[at] for at in np.flatnonzero(np.diff(histories.bounds) == 0)}
    if unknown:  # or all their transactions are later, or cancelled
        unknown.difference_update(known_shoppers(database, unknown))
    texts = {time_us: iso(time_us) for time_us in set(as_of_times)}
    for shopper, time_us, answer in zip(shoppers, as_of_times, _documents(model, scores), strict=True):
        if shopper in unknown:
            yield NotFound(
                "No transaction of this shopper is stored. Check the id, or post their orders first."
            )
        else:
            yield answer | {"horizon_days": model.scorer.horizon_days, "as_of": texts[time_us]}


def _documents(model: ShoppersModel | TableModel, scores: Scores) -> Iterator[dict[str, Any]]:
    for at, (probability, cluster) in enumerate(
        zip(scores.probabilities.tolist(), scores.clusters.tolist(), strict=True)
    ):
        answer = {
            "probability": probability,
            "cluster": cluster,
            "model": model.name,
            "model_version": model.version,
        }
        if scores.because is not None:
            answer["because"] = [effect._asdict() for effect in scores.because[at]]
        yield answer
