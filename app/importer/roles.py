"""Which column holds what: as the user says, or else the export's profile, or else by its usual names."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

from app.core.errors import BadInput
from app.importer import vocabulary as words
from app.importer.headers import Score, distinct_names
from app.importer.options import FileOptions
from app.importer.profiles import find
from app.importer.sheet import Roles, Sheet
from app.importer.values.times import CLOCK
from app.importer.vocabulary import LISTS, ORDER_HEADERS, bare_key, count_known, key

Vocabulary = Mapping[str, Sequence[str]]

_DATE = r"^(\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d\d(\d\d)?|\d\d?[-.]\d\d?[-.](19|20)\d\d)($|[ t]\d)"
_ONE_COLUMN = (
    *("quantity", "price", "line_total", "available", "recommendable", "product_id", "email"),
    *("cost", "url", "image"),
)
_SEVERAL_COLUMNS = ("status", "returned_quantity")
_SPARE = ("product_id", "email", "updated_at", *words.DETAIL_HEADERS)
"""A file can do without these, so it is not refused for having two."""


def header_score(options: FileOptions) -> Score:
    """How much a row looks like the header. A lone known word among other cells may be a title's."""
    given = {key(part) for headers in options.columns.values() for part in (headers, *headers.split("+"))}
    given.discard("")

    def score(cells: list[str]) -> int:
        known = count_known(cells) + 2 * len(given & set(map(key, cells)))
        return known if known > 1 else 0

    return score


def column_option(role: str, *headers: str) -> str:
    return "`--column {}`".format(shlex.quote(f"{role}={'+'.join(headers)}"))


def columns_of(roles: Roles) -> list[int]:
    return sorted({index for indices in roles.values() for index in indices})


def find_roles(sheet: Sheet, vocabulary: Vocabulary) -> Roles:
    """An item is known by its name where the file has no column of ids."""
    given = {
        role: _given_columns(sheet, role, headers, vocabulary)
        for role, headers in sheet.options.columns.items()
    }
    roles, profile = dict(given), sheet.profile

    def free(role: str, indices: Iterable[int]) -> list[int]:
        # A told id may be made of the store and the date, which still are the store and the date.
        shared = ("transaction_id",) if role in ("time", "store", "till", "shopper_id") else ()
        taken = columns_of({other: indices for other, indices in roles.items() if other not in shared})
        return [index for index in indices if index not in taken]

    for role, headers in profile.columns.items():
        found = free(role, find(sheet.headers, *headers))
        if role not in roles and (found or not headers):
            roles[role] = _best(sheet, role, found)
    ignored = find(sheet.headers, *profile.ignore)
    for role in (role for role in vocabulary if role not in roles):
        ranks = {index: rank for rank, index in _ranked(sheet.headers, vocabulary[role])}
        if role == "price":  # "Price (cost)" is no price with a remark
            costs = vocabulary.get("cost", ())
            ranks = {index: rank for index, rank in ranks.items() if key(sheet.headers[index]) not in costs}
        found = [
            at for at in free(role, ranks) if at not in ignored and not _contradicts_header(sheet, at, role)
        ]
        roles[role] = _best(sheet, role, found)
        rivals = [index for index in found if roles[role] and ranks[index] == ranks[roles[role][0]]]
        if len(rivals) > 1 and role not in (*_SEVERAL_COLUMNS, *_SPARE, "time"):
            names = distinct_names(sheet.headers)
            either = " or ".join(column_option(role, names[index]) for index in rivals[:2])
            raise BadInput(f"Two columns could be the {role}. Add {either}.")
    if "item" in given and "product_id" not in given:
        roles["product_id"] = []
    if "item" in vocabulary and not roles["item"] and not profile.name_parts:
        listed = free("item", (index for _, index in _ranked(sheet.headers, LISTS)))
        if sheet.options.layout != "baskets":  # "Items" may also count them.
            listed = [index for index in listed if not _mostly(sheet, index, r"^\d\d?$")]
        roles["item"] = roles.pop("product_id") or roles.pop("name") or listed[:1]
    return {role: roles[role] for role in vocabulary if roles.get(role)}


def find_order_roles(sheet: Sheet) -> Roles:
    given = sheet.options.columns
    if sheet.profile.refusal and "item" not in given and not sheet.options.layout:
        raise BadInput(f"It is an export of {sheet.profile.name}. {sheet.profile.refusal}")
    roles = find_roles(sheet, ORDER_HEADERS)
    unused = {
        key(header): index for index, header in enumerate(sheet.headers) if index not in columns_of(roles)
    }
    if "price" in roles and "line_total" in roles:
        del roles["price" if "line_total" in given and "price" not in given else "line_total"]
    if "shopper_id" not in roles:
        roles.pop("email", None)
    # A bare "id" may number the lines, and a bare "name" may be the shopper's.
    open_roles = set(ORDER_HEADERS) - {*roles, *given}
    grouped = "id" in unused and (sheet.source.nested or sheet.samples(unused["id"]).is_duplicated().any())
    if grouped and "transaction_id" in open_roles:
        roles = {"transaction_id": [unused["id"]], **roles}
    if "name" in open_roles and "item" in roles and unused.get("name") == roles["item"][0] + 1:
        roles["name"] = [unused["name"]]
    if "time" in open_roles:
        dated = [
            at
            for word, at in unused.items()
            if not re.search(words.OTHER_DATES, word) and _mostly(sheet, at, _DATE)
        ]
        roles |= {"time": _date_and_clock(sheet, dated)} if len(dated) == 1 else {}
    if not {"price", "line_total"} & {*roles, *given}:
        _note_unclear_money(sheet, roles)
    return roles


def missing_role(sheet: Sheet, role: str, hint: str = "") -> BadInput:
    headers = [header[:60] for header in sheet.headers[:30]]
    if len(headers) == 1:
        hint += ". If it should have several columns, see `--separator`"
    return BadInput(
        f"No column among {headers} is known as the {role}. Name it with `--column {role}=HEADER`{hint}."
    )


def _note_unclear_money(sheet: Sheet, roles: Roles) -> None:
    meanings = ("price", "line_total") if "quantity" in roles else ("price", "line_total", "quantity")
    for _, index in _ranked(sheet.headers, words.UNCLEAR_MONEY):
        if index in columns_of(roles):
            continue
        header = sheet.headers[index]
        options = " or ".join(column_option(role, header) for role in meanings)
        if "quantity" not in roles and sheet.samples(index).str.contains(r"^\D*[-(\u2212].*\d").any():
            raise BadInput(
                f"Only {header!r} tells returns from sales. Add {options}, or `--column price=` to ignore it."
            )
        sheet.notes.append(f"{header!r} could mean several things and was not read. Add {options}.")


def _ranked(headers: Sequence[str], known: Iterable[str]) -> list[tuple[tuple[int, bool], int]]:
    ranks = {word: rank for rank, word in reversed(list(enumerate(known)))}
    found = []
    for index, header in enumerate(headers):
        exact = key(header) in ranks
        if exact or bare_key(header) in ranks:
            found.append(((ranks[key(header) if exact else bare_key(header)], not exact), index))
    return sorted(found)


def _given_columns(sheet: Sheet, role: str, headers: str, vocabulary: Vocabulary) -> list[int]:
    if role not in vocabulary:
        raise BadInput(f"`--column` knows no role {role!r}. The roles are {', '.join(vocabulary)}.")
    names = distinct_names(sheet.headers)
    indices = []
    for header in [headers] if headers in names else filter(None, map(str.strip, headers.split("+"))):
        alike = [index for index, name in enumerate(names) if key(name) == key(header)]
        if not alike:
            raise BadInput(f"It has no column {header!r}. Give `--column {role}=` one of {names[:80]}.")
        indices.append(names.index(header) if header in names else alike[0])
    if len(indices) > 1 and role in _ONE_COLUMN:
        raise BadInput(f"The {role} is one column. Give `--column {role}=` a single header.")
    return list(dict.fromkeys(indices))


def _best(sheet: Sheet, role: str, indices: list[int]) -> list[int]:
    """Of the columns that could hold a role, best first, those to read."""
    if role in _SEVERAL_COLUMNS:
        return indices
    if role == "time":
        return _date_and_clock(sheet, indices)
    # The item's column may be empty at first, since `product_id` and `name` then stand in for it.
    if role in ("transaction_id", "product_id", "category"):
        indices = [index for index in indices if len(sheet.samples(index))] or indices
    return indices[:1]


def _contradicts_header(sheet: Sheet, index: int, role: str) -> bool:
    """Whether a column's values or neighbours show that its header means something else than usual."""
    word = key(sheet.headers[index])
    if word in ("type", "event"):
        return not _mostly(sheet, index, f"^(?:{words.EVENTS})$")
    if role == "group" and bare_key(sheet.headers[index]) == "itemgroupid":
        # In a shopping feed it joins variants, but a stock system's item groups are categories.
        return not find(sheet.headers, "link", "image link")
    if role == "updated_at":
        return not _mostly(sheet, index, r"\d{4}|\d[-/.]\w+[-/.]\d")
    if role == "available" and bare_key(sheet.headers[index]) in words.STOCK:
        return not _mostly(sheet, index, rf"^(?:'?-?[\d.,]+|{words.IN_STOCK}|{words.OUT_OF_STOCK})$")
    if word not in ("itemid", "itemno"):
        return False
    names, orders = (_ranked(sheet.headers, ORDER_HEADERS[other]) for other in ("name", "transaction_id"))
    if not names or not orders:
        return False
    # These may number the lines of each order, or all lines, while the names tell the products.
    columns = (index, names[0][1])
    pairs = {tuple(row[at] for at in columns) for row in sheet.sample if max(columns) < len(row)}
    ids = sheet.samples(index)
    named = sheet.samples(names[0][1]).n_unique()
    counts = set(ids) == {str(n + 1) for n in range(ids.n_unique())} and len(pairs) > 1.25 * ids.n_unique()
    return counts or (ids.n_unique() == len(ids) >= 20 and named < len(ids) / 2)


def _mostly(sheet: Sheet, index: int, pattern: str) -> bool:
    found = sheet.samples(index).str.contains(f"(?i){pattern}")
    return found.sum() > len(found) / 2


def _date_and_clock(sheet: Sheet, indices: list[int]) -> list[int]:
    """A column of dates, with those of the time of day and its zone if it has no time of its own."""
    clocks = [
        index for index in indices if _mostly(sheet, index, rf"^(?:{CLOCK})(?: ?[-+][\d:]+| ?[a-z]+)?$")
    ]
    # "Day" may count days or name a weekday.
    dates = [
        index for index in indices if index not in clocks and not _mostly(sheet, index, r"^(\d{1,4}|\D+)$")
    ]
    dates = dates or [
        index for index in indices if "date" in key(sheet.headers[index]) and index not in clocks
    ]
    if not dates:
        if indices:
            sheet.notes.append(
                f"{sheet.headers[indices[0]]!r} holds no dates, so the transactions are undated."
            )
        return []
    timed = [index for index in dates if _mostly(sheet, index, r"[ t](0?[1-9]|[12]\d):\d\d")]
    if dates[0] in timed or not (clocks or timed):
        return dates[:1]
    if not clocks:
        fuller = [index for index in timed if bare_key(sheet.headers[index]).endswith(("time", "timestamp"))]
        return (fuller or dates)[:1]
    zones = [index for _, index in _ranked(sheet.headers, words.ZONE_HEADERS)]
    return [dates[0], clocks[0], *zones[:1]]
