"""The platforms, and the topics that Pannier reads of each."""

from functools import partial

from app.importer.webhooks import shopify_orders, shopify_products, woocommerce, woocommerce_products
from app.importer.webhooks.platform import Platform

_SHOPIFY_ORDER_EVENTS = ("create", "updated", "paid", "cancelled", "fulfilled", "partially_fulfilled")

PLATFORMS = {
    "shopify": Platform(
        signature_header="x-shopify-hmac-sha256",
        topic_header="x-shopify-topic",
        test_header="x-shopify-test",
        topics={
            **{f"orders/{event}": shopify_orders.read_order for event in _SHOPIFY_ORDER_EVENTS},
            "orders/delete": shopify_orders.read_order_deletion,
            "refunds/create": shopify_orders.read_refund,
            "customers/redact": shopify_orders.read_redaction,
            "products/create": shopify_products.read_product,
            "products/update": shopify_products.read_product,
            "products/delete": shopify_products.read_product_deletion,
            "inventory_levels/connect": shopify_products.read_level,
            "inventory_levels/update": shopify_products.read_level,
            "inventory_levels/disconnect": shopify_products.read_disconnection,
            "inventory_items/create": shopify_products.read_inventory_item,
            "inventory_items/update": shopify_products.read_inventory_item,
        },
        product_row=shopify_products.product_row,
        columns={"shopper_id": "Email"},
    ),
    "woocommerce": Platform(
        signature_header="x-wc-webhook-signature",
        topic_header="x-wc-webhook-topic",
        ping=rb"webhook_id=[0-9]{1,20}",
        topics={
            "order.created": woocommerce.read_order,
            "order.updated": woocommerce.read_order,
            "order.deleted": woocommerce.read_order_deletion,
            "order.restored": partial(woocommerce.read_order, restored=True),
            "customer.deleted": woocommerce.read_customer_deletion,
            "product.created": woocommerce_products.read_product,
            "product.updated": woocommerce_products.read_product,
            "product.published": woocommerce_products.read_product,
            "product.deleted": woocommerce_products.read_product_deletion,
            "product.restored": partial(woocommerce_products.read_product, restored=True),
        },
        product_row=woocommerce_products.product_row,
        synonyms={"billing_email": "Email (Billing)", "item_product_id": "Product Id"},
    ),
}
