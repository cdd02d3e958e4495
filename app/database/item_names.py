"""Item names that come from orders. One that only a single buyer's lines have may be that buyer's own words.

Such a name is kept with `named_by`, a digest of its buyer, until another buyer's line confirms it.
"""

import hashlib
from collections.abc import Collection

from app.core.lines import NO_BUYER, normalise_shopper
from app.database.row_changes import Entry


def buyer_digest(buyer: str) -> str:
    if buyer == NO_BUYER:
        return buyer
    return hashlib.blake2b(normalise_shopper(buyer).encode(), digest_size=8).hexdigest()


def filled(stored: Entry, given: Entry) -> Entry:
    """What orders say fills the gaps of a stored item, and replaces a name that nobody has confirmed."""
    entry = {name: value for name, value in (given | stored).items() if name != "named_by"}
    sole = given.get("named_by") and buyer_digest(given["named_by"])
    stored_sole = stored.get("named_by")
    if "name" not in given or ("name" in stored and (not stored_sole or sole == NO_BUYER)):
        sole = stored_sole
    elif given["name"] != stored.get("name"):
        entry["name"] = given["name"]
    elif stored_sole not in (sole, NO_BUYER):
        sole = None
    return entry | {"named_by": sole} if sole else entry


def without_names_of(digests: Collection[str], entry: Entry | None) -> Entry | None:
    if not entry or entry.get("named_by") not in digests:
        return entry
    return {field: value for field, value in entry.items() if field not in ("name", "named_by")}
