"""The words of shops' files, as data. They serve where no profile says better."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache


@lru_cache(maxsize=10_000)
def key(header: str) -> str:
    """A header without its case, accents, spacing and punctuation."""
    plain = unicodedata.normalize("NFKD", header[:200].replace("#", "no")).casefold()
    return re.sub(r"[\W_]|(?<=[a-z])[\u0300-\u036f]", "", plain).replace("number", "no")


def bare_key(header: str) -> str:
    """The same without a remark in brackets, as in "Price (EUR)", unless the remark changes the unit."""
    remark = r"[(\[（](?![^)\]]*(cent|pence|total))[^)\]）]*[)\]）]|[ _](utc|gmt|eur|usd|gbp)$"  # noqa: RUF001
    return key(re.sub(remark, "", header[:200].strip(), flags=re.I))


def status_key(status: str) -> str:
    """A status without its case and punctuation."""
    plain = unicodedata.normalize("NFC", status.strip()).casefold()
    return " ".join(re.findall(r"[^\W_]+", plain)) or plain


def _keys(headers: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key(header) for header in headers.split(",")))


def _numbered(nouns: str) -> str:
    endings = ("id", "number", "nr", "num", "code", "key", "ref", "reference")
    return ",".join(noun + ending for noun in nouns.split(",") for ending in endings)


_ORDERS = "order, invoice, receipt, transaction, basket, bill, ticket, sales order, check, cart, txn, trans"
_SHOPPERS = "shopper, customer, client, member, household, buyer, cust, loyalty, loyalty card"
_STORES = "store, shop, branch, outlet, location"
_TILLS = "till, register, terminal"
_LOOSE_ITEMS = "item, product, article, artikel, produkt, produit, producto, articulo, prodotto, produto"
_NAMES = """item name, product name, lineitem name, product title, item title, article name, menu item,
    item description, product description, product detail, line item, artikelname, artikelbezeichnung,
    produktname, bezeichnung, designation, libelle, descripcion, descrizione, omschrijving"""

_EMAILS = "customer email, buyer email, billing email, email, email address"
_ITEM_IDS = f"""sku, lineitem sku, item sku, product sku, variant sku, product variant sku, seller sku,
    sku id, sku code, stock code, {_numbered("product, item, article, prod, variant")}, artikelnummer,
    artikelnr, artnr, upc, ean, gtin, barcode, plu, asin, isbn, listing id"""

# Within a role, an earlier header beats a later one.
ORDER_HEADERS = {
    "transaction_id": _keys(
        f"""amazon order id, {_numbered(_ORDERS + ", sale, sales")}, {_ORDERS}, order name, increment id,
        tid, bestellnummer, bestellnr, rechnungsnummer, belegnummer, belegnr, bonnummer, bonnr,
        auftragsnummer, bestellung, numero de commande, commande, facture, pedido, id pedido, factura,
        ordine, bestelnummer, ordernummer"""
    ),
    "shopper_id": _keys(
        f"""customer unique id, customer user id, {_numbered(_SHOPPERS)}, kundennummer, kundennr, id cliente,
        id client, klantnummer, {_EMAILS}, buyer username,
        {_SHOPPERS}, kunde, cliente, klant, {_numbered("user, visitor")}, user,
        customer name, client name"""
    ),
    "email": _keys(_EMAILS),
    "time": _keys(
        """order date, order datetime, order time, invoice date, transaction date, transaction datetime,
        transaction timestamp, transaction dt, transaction time, purchase date, purchase time, purchased at,
        order purchase timestamp, order timestamp, ordered at, sale date, sales date, sale time,
        date of sale, date of purchase, receipt date, bill date, trans date, trans time, txn date, shop date,
        t dat, datetime, timestamp, date, time, created at, date created, created date, order created at,
        created, processed at, event time, paid at, date paid, sold at, time of day, day, bestelldatum,
        rechnungsdatum, belegdatum, datum, uhrzeit, zeit, date de commande, heure, fecha, hora, data, ora,
        tijd"""
    ),
    "updated_at": _keys(
        """updated at, order updated at, last updated, last updated at, last updated date, last update,
        date updated, updated, updated on, modified at, modified, date modified, modified date,
        modification date, last modified, last modified date, geandert am, date de modification"""
    ),
    "store": _keys(
        f"""{_numbered(_STORES)}, {_STORES}, store name, shop name, branch name, location name,
        store location, sales outlet id, filiale, magasin, tienda, negozio"""
    ),
    "till": _keys(f"{_numbered(_TILLS)}, {_TILLS}, kasse"),
    "item": _keys(f"{_ITEM_IDS}, {_LOOSE_ITEMS}"),
    "product_id": _keys(_ITEM_IDS),
    "name": _keys(f"{_NAMES}, {_LOOSE_ITEMS}, description, item desc, product desc, title"),
    "category": _keys(
        """category, product category, item category, category name, product category name, product type,
        category code, department, product group, product line, product subclass, aisle, categories,
        category id, kategorie, warengruppe, categorie, categoria"""
    ),
    "quantity": _keys(
        """quantity, qty, lineitem quantity, item quantity, product quantity, line quantity, net quantity,
        quantity ordered, qty ordered, order quantity, order qty, quantity purchased, quantity sold,
        qty sold, transaction qty, product qty, prod qty, item qty, sales qty, sales quantity, units,
        units sold, net items sold, pieces, pcs, count, menge, anzahl, quantite, qte, cantidad, quantita,
        quantidade, aantal"""
    ),
    "returned_quantity": _keys(
        """returned quantity, quantity returned, qty returned, refunded quantity, quantity refunded,
        qty refunded"""
    ),
    "price": _keys(
        """unit price, price per unit, price each, price per item, item unit price, product unit price,
        lineitem price, item cost, item price, product price, price, einzelpreis, stuckpreis, preis,
        prix unitaire, prix, precio unitario, precio, prezzo unitario, prezzo, preco, prijs, rate"""
    ),
    "line_total": _keys(
        """line total, line amount, line value, lineitem total, line item amount, line subtotal, item total,
        row total, extended price, net sales, gross sales, sales value, tot sales, gesamtpreis"""
    ),
    "status": _keys(
        """status, order status, financial status, payment status, transaction status, item status,
        line status, event type, event, transaction type, receipt type, sale type, line type, operation type,
        type, cancelled, canceled, cancelled at, canceled at, is cancelled, is canceled, void, voided,
        is void, is return, is refund, return, returned, refunded, bestellstatus, storniert, storno, statut,
        estado"""
    ),
}

STOCK = _keys(
    """stock, stock quantity, stock qty, stock level, stock count, inventory, inventory quantity,
    inventory qty, on hand, quantity on hand, qty on hand, quantity in stock, available quantity,
    quantity available, quantity, qty, bestand, lagerbestand"""
)
ITEM_HEADERS = {
    "item": (*ORDER_HEADERS["item"], "id", "code"),
    "product_id": (*ORDER_HEADERS["product_id"], "id"),
    "name": _keys(f"name, {_NAMES}, title, {_LOOSE_ITEMS}, description"),
    "category": ORDER_HEADERS["category"],
    "price": (
        # In an order "Item Cost" is what the shopper paid, but in a product list what the shop did.
        *(word for word in ORDER_HEADERS["price"] if word != "itemcost"),
        *_keys("variant price, regular price, retail price, list price"),
    ),
    "available": (
        *_keys("available, is available, availability, in stock, is in stock, stock status, verfugbar"),
        *STOCK,
    ),
    "recommendable": _keys("recommendable, is recommendable, recommend"),
}
DETAIL_HEADERS = {
    # "Group", "Product group" and "Parent" are often a category, and "Handle" may be a knife's. Taken for
    # the group, such a column would cut every list down to one item for each of its values.
    "group": _keys(
        """item group id, parent sku, parent asin, variant of, product handle, url handle, vaterartikel,
        vaterartikelnummer"""
    ),
    "tags": _keys("tags, product tags, item tags, schlagwörter, schlagworte, étiquettes, etiquetas"),
    "cost": _keys(
        """cost per item, unit cost, cost price, item cost, product cost, cost per unit, cost of goods,
        cost of goods sold, cogs, cost, price (cost), purchase price, buying price, supply price,
        einkaufspreis, ek preis, prix d'achat, precio de compra, coste, costo, inkoopprijs"""
    ),
    "url": _keys("product url, product link, item url, page url, permalink, url, link"),
    "image": _keys(
        """image link, image url, image src, product image url, main image url, product image, main image,
        image, images, image urls, picture url, picture, photo url, photo, thumbnail, bild url, bild,
        imagen"""
    ),
}
"""A product list's further roles. They play no part in finding a file's header."""
PARENT = r"parent|variant.?of|vater"
"""A group under a header that holds one of these is the id of another row."""

UNCLEAR_MONEY = _keys(
    """amount, total, subtotal, value, sales, sales price, sale price, selling price, sales amount, revenue,
    spend, cost, total price, total amount, total cost, total sales, net amount, betrag, summe, montant,
    importe"""
)
"""These may be of a unit, a line or an order, so they are never taken unless the user says which."""

LISTS = _keys(
    "items, line items, order items, lines, order lines, products, basket, item list, itemset, skus"
)
"""Headers of a whole basket."""
ZONE_HEADERS = _keys("time zone, tz")
OTHER_DATES = (
    r"ship|deliver|fulfil|due|birth|dob|updat|modif|expir|cancel|refund|return|sign|join|regist|since"
)
"""Dates under a header that holds one of these are not the sale's."""

_KNOWN = {word for table in (ORDER_HEADERS, ITEM_HEADERS) for words in table.values() for word in words}
_KNOWN |= {*LISTS, *UNCLEAR_MONEY}


def count_known(cells: Iterable[str]) -> int:
    return len({bare_key(cell) for cell in cells} & _KNOWN)


MISSING = r"null|nan|n/a|<na>|\\n|#n/a|#div/0!|#value!|#ref!|#name\?|#num!|undefined|\(blank\)|\(null\)"
"""How programs write that there is no value."""
NO_VALUE = rf"{MISSING}|na|nat|none|nil|n\.a\.|-+|–|—|\?|\."  # noqa: RUF001
"""The same where no real value could look like this, as among numbers."""
NO_ITEM = rf"{MISSING}|none|no sku|-+"
GUESTS = (
    rf"{NO_VALUE}|0+(\.0+)?|-1(\.0+)?|unknown|no customer|not available|gast|laufkunde|laufkundschaft|invité"
    r"|\(?(guest|anonymous|anon|walk[ _-]?in|cash)([ _-]?(customer|user|checkout|sale))?\)?"
)
TOTALS = r"(grand |sub[ -]?)?totals?( \(.*\))?|sum|(gesamt|zwischen)?summe|gesamt|totaal|totale"
# A spreadsheet saves true and false in its own language.
YES = (
    r"true|t|yes|y|1(\.0)?|x|[✓✔]|ja|oui|si|sí|sim|tak|ano|wahr|vrai|verdadero|verdadeiro|vero|waar|prawda"
    r"|pravda|sant|sann|sand|tosi|igaz|doğru|истина"
)
NO = (
    r"false|f|no|n|0(\.0)?|nein|non|nee|nej|nei|não|nie|ne|falsch|faux|falso|onwaar|fałsz|nepravda|falskt?"
    r"|usann|epätosi|hamis|yanlış|ложь"  # noqa: RUF001
)
IN_STOCK = rf"{YES}|(in|low)[ _-]?stock|available|limited\w*|(available )?(on.?)?(back|pre)[ _-]?order(ed)?"
NONE_LEFT = r"-[\d.]+|0"
OUT_OF_STOCK = rf"{NO}|out[ _-]?of[ _-]?stock|sold[ _-]?out|unavailable|not available|discontinued"

STATUSES = {
    "sale": r"(partial(ly)?|teilweise) \w+|\w+ (partial|partiel|parcial)\w*"
    r"|(no|not|non|un) ?(cancel|void|refund|return)\w*"
    r"|paid (by|with|via) [a-z]+( draft)?|(fraud|risk) (check|review|screening) (passed|ok|cleared|approved)"
    r"|pending (shipment|shipping|fulfill?ment|pick ?up|delivery|dispatch|collection)"
    r"|(refund|return|cancell?ation)( request)? (denied|declined|rejected|withdrawn)",
    "unpaid": r"unpaid|not paid|(pending|awaiting|waiting for|failed)( \w+){0,2} payment"
    r"|payment (pending|rejected|refused|error|not received)|unbezahlt|nicht bezahlt|impayée?"
    r"|((payment|card) )?((request|attempt|authori[sz]ation) )?(failed|failure|declined|denied)"
    r"|((auto|checkout) )?draft|quote|quotation( sent)?|fehlgeschlagen|zahlung ausstehend|entwurf|échouée?"
    r"|(en )?attente (de )?paiement|pendiente de pago|fallido|fallito|in attesa di pagamento|mislukt",
    "cancelled": r"((customer|buyer|seller|admin|system|auto|payment) )?cancell?(ed|ation)?"
    r"|cancell?ed (?!.*(reinstat|revers|reopen|restor|error|mistake|partial|replac|\bitem|\bline)).*"
    r"|rejected|aborted|abgebrochen|zrušen[aáoéý]?|отмен[её]н[ао]?"  # noqa: RUF001
    r"|charge[ds]? ?backs?( lost)?|abandoned|expired|trash(ed)?|deleted|fraud(ulent)?|unavailable"
    r"|storniert|annul(ée?|ee?|lat[oa]|eret|erad)|(anul|cancel)ad[oa]|geannuleerd|anulowan[eoy]",
    "voided": r"(payment )?void(ed)?|storno",
    "refunded": r"((fully|payment) )?(refunded|returned)( in full)?|(rück|zurück)?erstattet|remboursée?"
    r"|reembolsad[oa]|rimborsato|terugbetaald",
    "return": r"((sales?|customer) )?(refund|return)s?|retoure?|credit note|gutschrift",
    "browsed": r"(page ?|product )?(view|click)s?|(add ?to ?|remove ?from ?)?(cart|wishlist)",
}
"""The first pattern that a whole status matches gives its meaning."""
DOUBTFUL_STATUS = (
    r"cancel|fail|declin|denied|reject|abort|abandon|expir|trash|delet|draft|fraud|unavailable|\bvoid|refund"
    r"|\breturn|charge[ds]? ?back|disput|revers|pending|unpaid|not paid|unsuccessful|incomplete"
    r"|\b(no|not|never|without)\b.*(pay|paid|complet|sale)|refus|error|erreur|\bcanc|\bcxl"
    r"|storn|fehlgeschlagen|erstatt|retour|gutschrift|credit note|annul|anulad|rembours"
)
"""Any other status that holds one of these could go either way, so the user is asked. The rest are sales."""
FLAG_HEADERS = {
    "cancelled": r"cancel|storniert|annul|anulad|fail|delet|fraud",
    "voided": r"void|storno",
    "refunded": r"refunded|returned|erstattet|rembours",
    "return": r"refund|return|retour|credit.?note|gutschrift",
}
"""A status column whose header holds one of these says yes or no to that."""

EVENTS = r"sales?|sold|payment|purchase|order|transaction|returns?|refunds?|void|view|cart|click"
"""A column that is only called "Type" or "Event" is a status if it mostly holds these."""

MONTHS = (
    "jan january januar janv janvier ene enero gen gennaio januari janeiro",
    "feb february februar févr fév février febrero febbraio februari fev fevereiro",
    "mar march mär mrz märz mars marzo mrt maart março",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio mei maio",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juil juillet julio lug luglio julho",
    "aug august août ago agosto augustus",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre dic diciembre dicembre dezembro",
)
OFFSET_HOURS = {
    **{"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9},
    **{"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
    **{"aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13},
}
"""Leaves out abbreviations that several countries use, such as CST and IST."""
ZONES = {
    "eastern time (us & canada)": "America/New_York",
    "central time (us & canada)": "America/Chicago",
    "mountain time (us & canada)": "America/Denver",
    "pacific time (us & canada)": "America/Los_Angeles",
    "atlantic time (canada)": "America/Halifax",
    "arizona": "America/Phoenix",
    "edinburgh": "Europe/London",
    "osaka": "Asia/Tokyo",
}
"""Square's names for time zones, where they are not those of the zone's city."""
