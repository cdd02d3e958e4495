"""A refresh: recount the orders under the active `baskets` version's networks, and publish that."""

import time
from contextlib import suppress

from app.artifacts.bundle import Bundle
from app.artifacts.repository import Damaged, new_version
from app.baskets import format_1
from app.core.catalogue import Catalogue
from app.core.errors import Conflict, NotEnoughData
from app.core.progress import Progress
from app.core.times import UNDATED, iso_seconds, now_us
from app.database import bulk
from app.database.counters import read_order_changes
from app.database.items import read_catalogue
from app.database.jobs import Lease
from app.database.versions import ActiveVersion, read_active_versions
from app.serving.kinds import BASKETS
from app.serving.plan import TrainingPlan
from app.serving.shop import Shop
from training.baskets.counts import count, sum_older
from training.baskets.refresh import refreshed
from training.publishing import Outcome, Publisher

NEWEST = 100_000
"""A refresh reads up to twice this many orders. Beyond that, all but the newest are summed once."""


def refresh_baskets(shop: Shop, progress: Progress, lease: Lease | None = None) -> Outcome:
    start, database, publisher = time.monotonic(), shop.database, Publisher(shop, lease)
    active = _active_version(shop)
    if lease and active.chosen_by_hand:
        return Outcome(BASKETS, "skipped", "Its version was chosen by hand while this refresh waited.")
    trained, manifest = shop.artifacts.load(BASKETS, active.training["version"])
    trained = format_1.upgrade(trained) if manifest["format"] == 1 else trained
    plan = TrainingPlan(since=manifest["data"]["since"], until=manifest["data"]["until"])
    since_us, until_us = plan.span(shop.settings.timezone)
    room = manifest["config"]["recommender"]["neighbours"]

    progress("Reading transactions", 0, 0)
    changes, catalogue = read_order_changes(database), read_catalogue(database)
    older = _older_orders(shop, active, catalogue, room, since_us, until_us)
    sales = bulk.read_training_data(database, older.values["before_us"] if older else since_us, until_us)
    progress("Counting", 0, 0)
    counts = count(sales, catalogue, room, older)
    bundle = refreshed(trained, counts, sales).plus(parts={"older": older} if older else {})

    facts = {
        "training": manifest["version"],
        "created": iso_seconds(now_us()),
        "seconds": round(time.monotonic() - start, 1),
        "transactions": len(sales.baskets) + (older.values["transactions"] if older else 0),
        "items": len(counts.items),
    }
    own = {"version": new_version(), "objection": None, "order_changes": changes._asdict(), "refresh": facts}
    progress(f"Publishing {BASKETS}", 0, 0)
    return publisher.publish_refresh(bundle, active.training | own, active.manifest["version"])


def _active_version(shop: Shop) -> ActiveVersion:
    active = next(
        (version for version in read_active_versions(shop.database) if version.model == BASKETS), None
    )
    if not active:
        raise Conflict(f"Model {BASKETS!r} has no active version to refresh. Run `pannier train`.")
    if active.manifest["recipe"] != "default":
        raise Conflict("A version of the paper recipe has nothing but its network. Train it again instead.")
    return active


def _older_orders(
    shop: Shop, active: ActiveVersion, catalogue: Catalogue, room: int, since_us: int, until_us: int
) -> Bundle | None:
    """The active version's sums serve again while none of their orders has changed."""
    database = shop.database
    if (earliest_us := bulk.time_of_newest(database, 2 * NEWEST, since_us, until_us)) is None:
        return None
    with suppress(Damaged):  # they can be summed again
        older = shop.artifacts.load(BASKETS, active.manifest["version"])[0].parts.get("older")
        if (
            older
            and (before_us := older.values["before_us"]) > earliest_us
            and older.values["checksum"] == bulk.read_checksum(database, since_us, before_us - 1)
        ):
            return older
    before_us = bulk.time_of_newest(database, NEWEST, since_us, until_us) or UNDATED
    if before_us <= earliest_us:  # they have one time, or none
        return None
    checksum = bulk.read_checksum(database, since_us, before_us - 1)
    sales = bulk.read_training_data(database, since_us, before_us - 1)
    facts = {"before_us": before_us, "checksum": checksum, "transactions": len(sales.baskets)}
    with suppress(NotEnoughData):  # nearly all were cancelled, so they cost little to read
        return sum_older(sales, catalogue, room).plus(values=facts)
    return None
