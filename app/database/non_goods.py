"""Tells postage, tips, fees and warehouse notes from goods, by their names.

Nearly every rule needs the whole name to fit, since a tip jar and a carriage lantern are goods.
"""

import re

from app.core.search import folded

_WORD = re.compile(r"[^\W\d_]+")
_REMARK = re.compile(r"\(.*?\)|\[.*?\]")

# A name fits if it has a word of the first list, and no words but those of either list.
_VOCABULARIES = [
    (
        "shipping postage delivery carriage freight handling courier pickup packing "
        "versand versandkosten lieferung livraison envio portes spedizione verzending verzendkosten",
        "and packaging post p s h standard express priority economy expedited overnight next same day days "
        "business saturday first second st nd class free flat rate local home domestic international "
        "worldwide uk us eu extra additional upgrade return tracked signed for ground air royal mail dhl dpd "
        "ups usps fedex hr charge charges cost costs price only service protection insurance tax discount "
        "refund und verpackung porto frais de gastos spese di gratis",
    ),
    (
        "tip tips trinkgeld pourboire propina mancia fooi",
        "staff driver delivery card cash add a for the team",
    ),
    (
        "charge charges deposit pfand consigne",
        "service bank card credit cover bag carrier bottle can crate container minimum small order late "
        "extra packaging processing admin booking transaction payment paypal fuel rush setup restocking",
    ),
    (
        "discount discounts coupon rabatt remise descuento",
        "order staff employee student loyalty member trade manual promo code off",
    ),
    ("tax vat gst duty duties mwst tva iva", "sales import customs state and"),
    (
        "adjust adjustment adjustments rounding correction refund",
        "bad debt stock price manual cash order balance inventory temp error partial",
    ),
    ("amount payment", "custom open balance down"),
    ("manual samples misc miscellaneous donation", "entry item sale sales charity"),
]
_WAREHOUSE_NOTE = (
    "damaged damages damage breakages broken smashed crushed cracked faulty mouldy rusty wet unsaleable "
    "destroyed thrown throw found lost missing check counted returned wrong wrongly incorrect "
    "incorrectly amazon ebay",
    "water stock away out can t sell box boxes pallet in on by shelf code coded barcode marked entry "
    "display showroom or possible",
)
_LAST_WORDS = frozenset(
    ["fee", "fees", "surcharge", "gratuity", "commission", "postage", "gebuhr", "gebuhren"]
)
_INCLUDED = frozenset(["free", "incl", "including", "includes", "inc", "plus", "with", "without", "no"])
_PHRASE = re.compile(
    r"(shipping|postage|discount|gratuity) *(:| [-\u2013] )|discount code\b"
    r"|(shipping|postage|delivery) (to|charge|cost|fee)\b|flat rate$|(ups|fedex|dhl) (ground|express)$"
    r"|(\w+ )?(shipping|package) (protection|insurance)\b"
    r"|[ps] ?& ?[ph]$|post(age)? (and|&) pack\w+$|custom (sale|item)$|open (item|food|drink)$"
    r"|frais de port$|\?+$"
)
_FAIRY = re.compile("[Ff]ée|FÉE|-Fee")
_NOTE_PHRASE = re.compile(r"(found by|thrown away|wrongly|sold as|unsaleable)\b")

_CHARGES = [(frozenset(heads.split()), frozenset(f"{heads} {rest}".split())) for heads, rest in _VOCABULARIES]
_NOTES = (frozenset(_WAREHOUSE_NOTE[0].split()), frozenset(" ".join(_WAREHOUSE_NOTE).split()))
_KNOWN = frozenset().union(*(allowed for _, allowed in (*_CHARGES, _NOTES)))


def is_non_goods(item: str, name: str | None, listed: bool) -> bool:
    """An item with no name is judged by its id. A listed one is no warehouse note, but maybe a title."""
    text = folded(name or item)
    if _PHRASE.match(text) or (not listed and _NOTE_PHRASE.match(text)):
        return True
    words = _WORD.findall(_REMARK.sub(" ", text))
    if words and words[-1] in _LAST_WORDS:
        return _INCLUDED.isdisjoint(words) and not _FAIRY.search(name or item)
    if not _KNOWN.issuperset(words):
        return False
    vocabularies = _CHARGES if listed else [*_CHARGES, _NOTES]
    return any(allowed.issuperset(words) and not heads.isdisjoint(words) for heads, allowed in vocabularies)
