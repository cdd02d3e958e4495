"""Which column holds what: as the user says, and otherwise by its usual names."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

from app.errors import BadInput
from app.intake.headers import Score, distinct_names
from app.intake.options import FileOptions
from app.intake.sheet import Sheet
from app.intake.times import CLOCK
from app.intake.vocabulary import (
    CONTEXT,
    EVENTS,
    LISTS,
    ORDER_HEADERS,
    OTHER_DATES,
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
_ONE_COLUMN = ("quantity", "price", "line_total", "available", "recommendable")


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
    unread = [
        header for place, header in enumerate(sheet.headers) if header and place not in places_of(roles)
    ]
    if unread:
        sheet.notes.append(f"Not read: {', '.join(unread[:12])}{', ...' if unread[12:] else '.'}")


def places_of(roles: Roles) -> list[int]:
    return sorted({place for places in roles.values() for place in places})


def find_roles(sheet: Sheet, vocabulary: Vocabulary) -> Roles:
    """An item is known by its name where the file has no column of ids."""
    told = {role: _told(sheet, role, headers, vocabulary) for role, headers in sheet.options.columns.items()}
    keys = [key(header) for header in sheet.headers]
    meanings = {word: role for sign in keys for word, role in CONTEXT.get(sign, {}).items()}
    roles = dict(told)
    for role, words in vocabulary.items():
        if role in told:
            continue
        # A told id may be made of the store and the date, which still are the store and the date.
        shared = ("transaction_id",) if role in ("time", "store", "till", "shopper_id") else ()
        taken = places_of({other: places for other, places in roles.items() if other not in shared})
        ranked = [*(word for word in meanings if meanings[word] == role), *words]
        found = [
            (rank, place)
            for rank, place in _ranked(sheet.headers, ranked)
            if place not in taken and meanings.get(keys[place], role) == role and not _belied(sheet, place)
        ]
        if role in ("transaction_id", "item"):
            found = [entry for entry in found if len(sheet.samples(entry[1]))] or found
        if role == "status":
            roles[role] = [place for _, place in found]
        elif role == "time":
            roles[role] = _date_and_clock(sheet, [place for _, place in found])
        elif found:
            if len(found) > 1 and found[0][0] == found[1][0]:
                names = distinct_names(sheet.headers)
                either = " or ".join(column_option(role, names[place]) for _, place in found[:2])
                raise BadInput(f"Two columns could be the {role}. Add {either}.")
            roles[role] = [found[0][1]]
    if "item" in vocabulary and not roles.get("item"):
        listed = [place for _, place in _ranked(sheet.headers, LISTS) if place not in places_of(roles)]
        if sheet.options.layout != "baskets":  # "Items" may also count them.
            listed = [place for place in listed if not _mostly(sheet, place, r"^\d\d?$")]
        roles["item"] = roles.pop("name", []) or listed[:1]
    return {role: roles[role] for role in vocabulary if roles.get(role)}


def find_order_roles(sheet: Sheet) -> Roles:
    roles = find_roles(sheet, ORDER_HEADERS)
    told = sheet.options.columns
    unused = {
        key(header): place for place, header in enumerate(sheet.headers) if place not in places_of(roles)
    }
    if "price" in roles and "line_total" in roles:
        del roles["price" if "line_total" in told and "price" not in told else "line_total"]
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


def _belied(sheet: Sheet, place: int) -> bool:
    """Whether a column's values show that its header means something else than usual."""
    word = key(sheet.headers[place])
    if word in ("type", "event"):
        return not _mostly(sheet, place, f"^(?:{EVENTS})$")
    names = _ranked(sheet.headers, ORDER_HEADERS["name"])
    if (
        word not in ("itemid", "itemno")
        or not names
        or not _ranked(sheet.headers, ORDER_HEADERS["transaction_id"])
    ):
        return False
    # These may number the lines of each order, or all lines, while the names tell the products.
    ids, named = sheet.samples(place), sheet.samples(names[0][1]).n_unique()
    counts = ids.str.contains(r"^\d\d?$").all() and named > 1.5 * ids.n_unique()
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
