"""Shopify's payloads and exports, invented after its reference for orders, refunds and products."""

EMAIL, CUSTOMER, ORDER = "kim@example.com", 7001002003004, 5001002003004
LINES = {
    "candle": {"id": 1, "product_id": 10, "variant_id": 11, "sku": "CND-L", "name": "Candle - Large"},
    "vase": {"id": 2, "product_id": 20, "variant_id": 21, "sku": "", "name": "Vase - Blue / Tall"},
    "engraving": {"id": 3, "product_id": None, "variant_id": None, "sku": None, "name": "For Kim, with love"},
}


def at(minute):
    return f"2026-06-14T{minute // 60 + 9:02}:{minute % 60:02}:30+02:00"


def line(name, quantity, current=None):
    left = quantity if current is None else current
    return LINES[name] | {"quantity": quantity, "current_quantity": left, "price": "8.00", "properties": []}


def order(*lines, minute=0, number=0, **fields):
    return {
        "id": ORDER + number,
        "admin_graphql_api_id": f"gid://shopify/Order/{ORDER + number}",
        "name": f"#{1001 + number}",
        "order_number": 1001 + number,
        "email": "Kim@Example.com",
        "customer": {"id": CUSTOMER, "email": EMAIL},
        "shipping_address": {"address1": "1 Example Street"},
        "created_at": at(0),
        "updated_at": at(minute),
        "cancelled_at": None,
        "financial_status": "paid",
        "location_id": None,
        "test": False,
        "line_items": list(lines) or [line("candle", 3), line("vase", 1)],
        "refunds": [],
    } | fields


def refund(minute, name="candle", quantity=1):
    taken = {
        "id": minute,
        "line_item_id": LINES[name]["id"],
        "quantity": quantity,
        "line_item": line(name, 3),
    }
    return {"id": 900 + minute, "order_id": ORDER, "created_at": at(minute), "refund_line_items": [taken]}


def export(*orders, **cells):
    """As in the real one, an order's own cells stand on its first row, and refunds change no quantity."""
    return [
        {
            "Name": one["name"],
            "Email": one["email"],
            "Financial Status": None if index else one["financial_status"],
            "Created at": "2026-06-14 09:00:30 +0200",
            "Lineitem quantity": sold["quantity"],
            "Lineitem name": sold["name"],
            "Lineitem price": sold["price"],
            "Lineitem sku": sold["sku"] or None,
            "Cancelled at": None if index else one["cancelled_at"],
            "Location": None,
            "Id": None if index else one["id"],
        }
        | cells
        for one in orders
        for index, sold in enumerate(one["line_items"])
    ]


def variant(number, title, sku, stock, **fields):
    return {
        "id": number,
        "title": title,
        "sku": sku,
        "price": "8.00",
        "inventory_item_id": 100 + number,
        "inventory_quantity": stock,
        "inventory_policy": "deny",
    } | fields


def product(*variants, minute=0, **fields):
    gids = [{"admin_graphql_api_id": f"gid://shopify/ProductVariant/{one['id']}"} for one in variants]
    return {
        "id": 10,
        "title": "Candle",
        "handle": "candle",
        "product_type": "Home",
        "tags": "gift, soy wax",
        "images": [
            {"id": 1, "src": "https://cdn.example/a.jpg"},
            {"id": 2, "src": "https://cdn.example/b.jpg"},
        ],
        "status": "active",
        "updated_at": at(minute),
        "variants": list(variants),
        "variant_gids": gids,
    } | fields


def level(number, available, minute, location=1):
    place = {"inventory_item_id": 100 + number, "location_id": location}
    return place | {"available": available, "updated_at": at(minute)}


def inventory_item(number, cost, minute):
    return {"id": 100 + number, "tracked": True, "cost": cost, "updated_at": at(minute)}
