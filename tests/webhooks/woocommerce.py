"""WooCommerce's payloads and its plugins' exports, invented after its REST API's reference."""

EMAIL = "lee@example.com"
FERN = {"id": 1, "name": "Fern", "product_id": 11, "variation_id": 0, "sku": "", "quantity": 2, "price": 12.5}
POT = {
    "id": 2,
    "name": "Pot - Red",
    "product_id": 12,
    "variation_id": 13,
    "sku": "POT-R",
    "quantity": 1,
    "price": 4,
}


def times(name, minute, second=30):
    """In Berlin it is already the next day."""
    clock = f"{minute:02}:{second:02}"
    return {name: f"2026-06-14T00:{clock}", f"{name}_gmt": f"2026-06-13T22:{clock}"}


def order(order_id=51, minute=0, **fields):
    return {
        "id": order_id,
        "number": str(order_id),
        "status": "processing",
        "customer_id": 7,
        "billing": {"email": EMAIL, "address_1": "1 Example Street"},
        **times("date_created", 0),
        **times("date_modified", minute),
        "line_items": [FERN, POT],
        "refunds": [],
    } | fields


def advanced_export(*orders, also=()):
    """The plugin's default columns, and any of its others."""
    left_out = {"Order ID", "Customer User ID", "Modification Date"} - set(also)
    rows = (
        {
            "Order ID": one["id"],
            "Order Number": one["number"],
            "Order Status": one["status"].capitalize(),
            "Order Date": one["date_created"][:16].replace("T", " "),
            "Modification Date": one["date_modified"][:16].replace("T", " "),
            "Customer User ID": one["customer_id"],
            "Email (Billing)": one["billing"]["email"],
            "SKU": line["sku"] or None,
            "Item Name": line["name"],
            "Quantity (- Refund)": line["quantity"],
            "Item Cost": float(line["price"]),
        }
        for one in orders
        for line in one["line_items"]
    )
    return [{header: cell for header, cell in row.items() if header not in left_out} for row in rows]


def row_per_item_export(*orders):
    return [
        {
            "order_id": one["id"],
            "order_number": one["number"],
            "order_date": one["date_created"].replace("T", " "),
            "status": one["status"],
            "customer_id": one["customer_id"],
            "billing_email": one["billing"]["email"],
            "item_product_id": line["product_id"],
            "item_name": line["name"],
            "item_sku": line["sku"] or None,
            "item_quantity": line["quantity"],
            "item_refunded_qty": 0,
            "item_total": float(line["price"] * line["quantity"]),
        }
        for one in orders
        for line in one["line_items"]
    ]


def product(product_id, name, sku, minute=0, **fields):
    return {
        "id": product_id,
        "parent_id": 0,
        "type": "simple",
        "name": name,
        "sku": sku,
        "status": "publish",
        "catalog_visibility": "visible",
        "price": "3",
        "regular_price": "4",
        "on_sale": False,
        "sale_price": "",
        "stock_status": "instock",
        "tags": [],
        "images": [],
        "categories": [{"id": 1, "name": "Pots &amp; pans", "slug": "pots"}],
        **times("date_modified", minute),
    } | fields


def variation(product_id, name, sku, minute=0, **fields):
    return product(product_id, name, sku, minute, parent_id=12, type="variation", categories=[], **fields)
