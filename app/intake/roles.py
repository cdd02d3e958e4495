"""Which column holds what: as the user says, or else the export's profile, or else by its usual names."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

from app.errors import BadInput
from app.intake.headers import Score, distinct_names
from app.intake.options import FileOptions
from app.intake.profiles import find
from app.intake.sheet import Sheet
from app.intake.times import CLOCK
from app.intake.vocabulary import (
    EVENTS,
    IN_STOCK,
    LISTS,
    ORDER_HEADERS,
    OTHER_DATES,
    OUT_OF_STOCK,
    STOCK,
    UNCLEAR_MONEY,
    ZONE_HEADERS,
    bare_key,
    count_known,
    key,
)

Roles = dict[str, list[int]]
"""The places of the columns that make up each role."""
Vocabulary = Mapping[str, Sequence[str]]

_DATE = r"^(\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d\d(\d\d)?|\d\d?[-.]\d\d?[-.](19|20)\d\d)($|[ t]\d)"
_ONE_COLUMN = ("quantity", "price", "line_total", "available", "recommendable", "product_id", "email")
_SEVERAL_COLUMNS = ("status", "returned_quantity")
_SPARE = ("product_id", "email", "updated_at")
"""A file can do without these, so it is not refused for having two."""


def header_score(options: FileOptions) -> Score:
    """How much a row looks like the header. A lone known word among other cells may be a title's."""
    told = {key(part) for headers in options.columns.values() for part in (headers, *headers.split("+"))} - {
        ""
    }

    def score(cells: list[str]) -> int:
        known = count_known(cells) + 2 * len(told & set(map(key, cells)))
        return known if known > 1 else 0

    return score


def column_option(role: str, *headers: str) -> str:
    return "--column " + shlex.quote(f"{role}={'+'.join(headers)}")


def describe(sheet: Sheet, roles: Roles) -> dict[str, str]:
    return {role: "+".join(sheet.headers[place] for place in places) for role, places in roles.items()}


def note_unread(sheet: Sheet, roles: Roles) -> None:
    read = places_to_load(sheet, roles)
    unread = [header for place, header in enumerate(sheet.headers) if header and place not in read]
    if unread:
        sheet.notes.append(f"Not read: {', '.join(unread[:12])}{', ...' if unread[12:] else '.'}")


def places_of(roles: Roles) -> list[int]:
    return sorted({place for places in roles.values() for place in places})


def places_to_load(sheet: Sheet, roles: Roles) -> list[int]:
    return sorted({*places_of(roles), *find(sheet.headers, *sheet.profile.other_headers())})


def find_roles(sheet: Sheet, vocabulary: Vocabulary) -> Roles:
    """An item is known by its name where the file has no column of ids."""
    told = {role: _told(sheet, role, headers, vocabulary) for role, headers in sheet.options.columns.items()}
    roles, profile = dict(told), sheet.profile

    def free(role: str, places: Iterable[int]) -> list[int]:
        # A told id may be made of the store and the date, which still are the store and the date.
        shared = ("transaction_id",) if role in ("time", "store", "till", "shopper_id") else ()
        taken = places_of({other: places for other, places in roles.items() if other not in shared})
        return [place for place in places if place not in taken]

    for role, headers in profile.columns.items():
        found = free(role, find(sheet.headers, *headers))
        if role not in roles and (found or not headers):
            roles[role] = _best(sheet, role, found)
    ignored = find(sheet.headers, *profile.ignore)
    for role in (role for role in vocabulary if role not in roles):
        ranks = {place: rank for rank, place in _ranked(sheet.headers, vocabulary[role])}
        found = [at for at in free(role, ranks) if at not in ignored and not _belied(sheet, at, role)]
        roles[role] = _best(sheet, role, found)
        rivals = [place for place in found if roles[role] and ranks[place] == ranks[roles[role][0]]]
        if len(rivals) > 1 and role not in (*_SEVERAL_COLUMNS, *_SPARE, "time"):
            names = distinct_names(sheet.headers)
            either = " or ".join(column_option(role, names[place]) for place in rivals[:2])
            raise BadInput(f"Two columns could be the {role}. Add {either}.")
    if "item" in told and "product_id" not in told:
        roles["product_id"] = []
    if "item" in vocabulary and not roles["item"] and not profile.name_parts:
        listed = free("item", (place for _, place in _ranked(sheet.headers, LISTS)))
        if sheet.options.layout != "baskets":  # "Items" may also count them.
            listed = [place for place in listed if not _mostly(sheet, place, r"^\d\d?$")]
        roles["item"] = roles.pop("product_id") or roles.pop("name") or listed[:1]
    return {role: roles[role] for role in vocabulary if roles.get(role)}


def find_order_roles(sheet: Sheet) -> Roles:
    told = sheet.options.columns
    if sheet.profile.refusal and "item" not in told and not sheet.options.layout:
        raise BadInput(f"It is an export of {sheet.profile.name}. {sheet.profile.refusal}")
    roles = find_roles(sheet, ORDER_HEADERS)
    unused = {
        key(header): place for place, header in enumerate(sheet.headers) if place not in places_of(roles)
    }
    if "price" in roles and "line_total" in roles:
        del roles["price" if "line_total" in told and "price" not in told else "line_total"]
    if "shopper_id" not in roles:
        roles.pop("email", None)
    # A bare "id" may number the lines, and a bare "name" may be the shopper's.
    open_roles = set(ORDER_HEADERS) - {*roles, *told}
    grouped = "id" in unused and (sheet.source.nested or sheet.samples(unused["id"]).is_duplicated().any())
    if grouped and "transaction_id" in open_roles:
        roles = {"transaction_id": [unused["id"]], **roles}
    if "name" in open_roles and "item" in roles and unused.get("name") == roles["item"][0] + 1:
        roles["name"] = [unused["name"]]
    if "time" in open_roles:
        dated = [
            at
            for word, at in unused.items()
            if not re.search(OTHER_DATES, word) and _mostly(sheet, at, _DATE)
        ]
        roles |= {"time": _date_and_clock(sheet, dated)} if len(dated) == 1 else {}
    if not {"price", "line_total"} & {*roles, *told}:
        _mind_unclear_money(sheet, roles)
    return roles


def missing_role(sheet: Sheet, role: str, cure: str = "") -> BadInput:
    headers = [header[:60] for header in sheet.headers[:30]]
    if len(headers) == 1:
        cure += ". If it should have several columns, see --separator"
    return BadInput(
        f"No column among {headers} is known as the {role}. Name it with --column {role}=HEADER{cure}."
    )


def _mind_unclear_money(sheet: Sheet, roles: Roles) -> None:
    meanings = ("price", "line_total") if "quantity" in roles else ("price", "line_total", "quantity")
    for _, place in _ranked(sheet.headers, UNCLEAR_MONEY):
        if place in places_of(roles):
            continue
        header = sheet.headers[place]
        options = " or ".join(column_option(role, header) for role in meanings)
        if "quantity" not in roles and sheet.samples(place).str.contains(r"^\D*[-(\u2212].*\d").any():
            raise BadInput(
                f"Only {header!r} tells returns from sales. Add {options}, or --column price= to ignore it."
            )
        sheet.notes.append(f"{header!r} could mean several things and was not read. Add {options}.")


def _ranked(headers: Sequence[str], words: Iterable[str]) -> list[tuple[tuple[int, bool], int]]:
    ranks = {word: rank for rank, word in reversed(list(enumerate(words)))}
    found = []
    for place, header in enumerate(headers):
        exact = key(header) in ranks
        if exact or bare_key(header) in ranks:
            found.append(((ranks[key(header) if exact else bare_key(header)], not exact), place))
    return sorted(found)


def _told(sheet: Sheet, role: str, headers: str, vocabulary: Vocabulary) -> list[int]:
    if role not in vocabulary:
        raise BadInput(f"--column knows no role {role!r}. The roles are {', '.join(vocabulary)}.")
    names = distinct_names(sheet.headers)
    places = []
    for header in [headers] if headers in names else filter(None, map(str.strip, headers.split("+"))):
        alike = [place for place, name in enumerate(names) if key(name) == key(header)]
        if not alike:
            raise BadInput(f"It has no column {header!r}. Give --column {role}= one of {names[:80]}.")
        places.append(names.index(header) if header in names else alike[0])
    if len(places) > 1 and role in _ONE_COLUMN:
        raise BadInput(f"The {role} is one column. Give --column {role}= a single header.")
    return list(dict.fromkeys(places))


def _best(sheet: Sheet, role: str, places: list[int]) -> list[int]:
    """Of the columns that could hold a role, best first, those to read."""
    if role in _SEVERAL_COLUMNS:
        return places
    if role == "time":
        return _date_and_clock(sheet, places)
    # The item's column may be empty at first, since `product_id` and `name` then stand in for it.
    if role in ("transaction_id", "product_id", "category"):
        places = [place for place in places if len(sheet.samples(place))] or places
    return places[:1]


def _belied(sheet: Sheet, place: int, role: str) -> bool:
    """Whether a column's values show that its header means something else than usual."""
    word = key(sheet.headers[place])
    if word in ("type", "event"):
        return not _mostly(sheet, place, f"^(?:{EVENTS})$")
    if role == "updated_at":
        return not _mostly(sheet, place, r"\d{4}|\d[-/.]\w+[-/.]\d")
    if role == "available" and bare_key(sheet.headers[place]) in STOCK:
        return not _mostly(sheet, place, rf"^(?:'?-?[\d.,]+|{IN_STOCK}|{OUT_OF_STOCK})$")
    if word not in ("itemid", "itemno"):
        return False
    names, orders = (_ranked(sheet.headers, ORDER_HEADERS[other]) for other in ("name", "transaction_id"))
    if not names or not orders:
        return False
    # These may number the lines of each order, or all lines, while the names tell the products.
    columns = (place, names[0][1])
    pairs = {tuple(row[at] for at in columns) for row in sheet.sample if max(columns) < len(row)}
    ids, named = sheet.samples(place), sheet.samples(names[0][1]).n_unique()
    counts = set(ids) == {str(n + 1) for n in range(ids.n_unique())} and len(pairs) > 1.25 * ids.n_unique()
    return counts or (ids.n_unique() == len(ids) >= 20 and named < len(ids) / 2)


def _mostly(sheet: Sheet, place: int, pattern: str) -> bool:
    found = sheet.samples(place).str.contains(f"(?i){pattern}")
    return found.sum() > len(found) / 2


def _date_and_clock(sheet: Sheet, places: list[int]) -> list[int]:
    """A column of dates, with those of the time of day and its zone if it has no time of its own."""
    clocks = [place for place in places if _mostly(sheet, place, rf"^(?:{CLOCK})(?: ?[-+][\d:]+| ?[a-z]+)?$")]
    # "Day" may count days or name a weekday.
    dates = [
        place for place in places if place not in clocks and not _mostly(sheet, place, r"^(\d{1,4}|\D+)$")
    ]
    dates = dates or [
        place for place in places if "date" in key(sheet.headers[place]) and place not in clocks
    ]
    if not dates:
        if places:
            sheet.notes.append(
                f"{sheet.headers[places[0]]!r} holds no dates, so the transactions are undated."
            )
        return []
    timed = [place for place in dates if _mostly(sheet, place, r"[ t](0?[1-9]|[12]\d):\d\d")]
    if dates[0] in timed or not (clocks or timed):
        return dates[:1]
    if not clocks:
        fuller = [place for place in timed if bare_key(sheet.headers[place]).endswith(("time", "timestamp"))]
        return (fuller or dates)[:1]
    zones = [place for _, place in _ranked(sheet.headers, ZONE_HEADERS)]
    return [dates[0], clocks[0], *zones[:1]]
