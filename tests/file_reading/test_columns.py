import pytest

SHOPIFY = """\
Name,Email,Financial Status,Paid at,Total,Created at,Lineitem quantity,Lineitem name,Lineitem price,\
Lineitem sku,Billing Name,Cancelled at,Receipt Number,Id
#7,kim@example.com,paid,,31.00,2026-06-01 09:00:00 +0200,2,Candle,8.00,CND,Kim,,1-1001,90
#7,,,,,,1,Card,15.00,,,,,
#8,,paid,,8.00,2026-06-02 09:00:00 +0200,1,Candle,8.00,CND,,2026-06-03 09:00:00 +0200,1-1002,91
#8,,,,,,1,Vase,20.00,VSE,,,,
"""
SQUARE = """\
Date,Time,Time Zone,Category,Item,Qty,Price Point Name,SKU,Gross Sales,Discounts,Net Sales,Transaction ID,\
Event Type,Location,Customer ID,Customer Name
2026-07-18,12:30:00,Eastern Time (US & Canada),Bar,Latte,2.0,Regular,,$10.00,-$1.00,$9.00,A,Payment,Pier,C1,
2026-07-19,12:30:00,London,Coffee,Latte,-1.0,Regular,,-$4.50,$0.00,-$4.50,B,Refund,Quay,,
"""


def test_shopify(files):
    assert files.lines(SHOPIFY) == [
        ("#7", "kim@example.com", "2026-06-01 07:00", None, "sale", None, "CND", 2, 8),
        ("#7", "kim@example.com", "2026-06-01 07:00", None, "sale", None, "Card", 1, 15),
        ("#8", None, "2026-06-02 07:00", None, "cancelled", None, "CND", 1, 8),
        ("#8", None, "2026-06-02 07:00", None, "cancelled", None, "VSE", 1, 20),
    ]
    assert files.orders(SHOPIFY).names() == {"CND": "Candle", "Card": "Card", "VSE": "Vase"}


def test_square(files):
    assert files.lines(SQUARE) == [
        ("A", "C1", "2026-07-18 16:30", "Pier", "sale", None, "Latte", 2, 4.5),
        ("B", None, "2026-07-19 11:30", "Quay", "sale", None, "Latte", -1, 4.5),
    ]


@pytest.mark.parametrize(
    "marked",
    [
        "Order Number:transaction_id, Order Status:status, Customer User ID:shopper_id, "
        "Email (Billing):email, Item #, "
        "SKU:item, Item Name:name, Quantity (- Refund):quantity, Item Cost:price, Order Total Amount",
        "order_id:transaction_id, user_id:shopper_id, order_number, product_id:item, "
        "add_to_cart_order, aisle:category",
        "household_key:shopper_id, BASKET_ID:transaction_id, DAY, PRODUCT_ID:item, QUANTITY:quantity, "
        "SALES_VALUE:line_total, STORE_ID:store, TRANS_TIME",
        "order_id:transaction_id, order_item_id, product_id:item, customer_id, "
        "customer_unique_id:shopper_id, price:price",
        "Transaction ID, Order ID:transaction_id, Buyer:shopper_id, Item Name:name, "
        "Listing ID:item, Item Total, Price:price",
        "amazon-order-id:transaction_id, sku:item, asin:product_id, quantity:quantity, item-price:line_total",
        "Row ID, Order ID:transaction_id, Customer Name, Customer ID:shopper_id, Product ID:item, "
        "Sales, Type",
        "Bestellnummer:transaction_id, Kunde:shopper_id, Artikel:name, Art.-Nr.:item, "
        "Menge:quantity, Preis (€):price",
    ],
    ids=["woocommerce", "instacart", "dunnhumby", "olist", "etsy", "amazon", "superstore", "german"],
)
def test_known_exports(files, marked):
    columns = [column.partition(":") for column in marked.split(", ")]
    content = ",".join(header for header, _, _ in columns) + "\n" + ",".join("1" * len(columns)) + "\n"
    assert files.orders(content).columns == {role: header for header, _, role in columns if role}


def test_line_numbers_are_not_items(files):
    assert files.baskets("Order,Item #,Item Name\n1,1,tea\n1,2,jam\n2,1,mug\n3,1,pie\n") == [
        ["tea", "jam"],
        ["mug"],
        ["pie"],
    ]


def test_a_lone_column_of_dates_is_the_time_unless_its_header_says_otherwise(files):
    orders = files.orders("Order,Ship Date,Placed,Item\n1,2026-03-14,2026-03-12,a\n")
    assert (orders.columns["time"], orders.notes) == ("Placed", ["Not read: Ship Date."])


def test_a_bare_id_groups_only_if_it_repeats(files):
    assert files.baskets("id,item\n1,a\n1,b\n") == [["a", "b"]]
    assert files.baskets("id,customer,date,item\n1,c,2026-01-01,a\n2,c,2026-01-01,b\n") == [["a", "b"]]


def test_unit_price_or_line_total_is_never_guessed(files):
    rows = "\n1,a,1,2\n2,a,2,4\n3,b,3,9\n4,b,1,3\n"
    unclear = files.orders("order,item,qty,Amount" + rows)
    assert unclear.lines["price"].count() == 0
    assert "--column line_total=Amount" in unclear.notes[0]
    assert "tells returns from sales" in files.refusal("order,item,Amount\n1,a,2\n2,a,-2\n")
    assert "--column line_total=Price" in files.refusal("order,item,qty,Price" + rows)
    assert files.lines("order,item,qty,Price" + rows, "price", columns={"line_total": "price"}) == [
        2,
        2,
        3,
        3,
    ]
    assert files.lines("order,item,qty,Price" + rows, "price", columns={"price": "price"}) == [2, 4, 9, 3]


def test_columns_named_by_the_user(files):
    content = "Week 12\nnr,was,größe,price,price\n1,cap,L,2,3\n1,mug,,4,5\n"
    told = {"transaction_id": "NR", "item": "was+größe"}
    assert "--column item=HEADER" in files.refusal("x1,x2\n1,2\n")
    assert "--column 'price=price (2)'" in files.refusal(content, columns=told)
    assert files.lines(content, "item", "price", columns=told | {"price": "price (2)"}) == [
        ("cap|L", 3),
        ("mug", 5),
    ]
    assert files.lines(content, "price", columns=told | {"price": ""}) == [None, None]
    assert "no column 'wo'" in files.refusal(content, columns=told | {"store": "wo"})
    assert "no role 'colour'" in files.refusal(content, columns={"colour": "was"})


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        ("1,2\n3\n2,3,4\n", None),
        ("sep=,\n# From the till\nWeek nine\n\n1,2\n3\n2,3,4\n", None),
        ("1;2;\n3;;\n2;3;4\n", None),
        ("1 2 \n3 \n2 3 4 \n", None),
        ('"1,2"\n3\n"2,3,4"\n', None),
        ("Item(s),Item 1,Item 2,Item 3\n2,1,2,\n1,3,,\n3,2,3,4\n", None),
        ("order_id,items\n7,1|2\n8,3\n9,2|3|4\n", None),
        ("order_id,items\n7,1,2\n8,3\n9,2,3,4\n", "baskets"),
        ("Order,Product,Qty\n7,\"['1', '2']\",2\n8,['3'],1\n9,\"['2', '3', '4']\",3\n", None),
    ],
)
def test_a_basket_per_row(files, content, layout):
    assert files.baskets(content, layout=layout) == [["1", "2"], ["3"], ["2", "3", "4"]]
    assert set(files.lines(content, "quantity", layout=layout)) == {1}


def test_what_is_not_an_item_in_a_file_of_baskets(files):
    expected = [["a", "b"], ["b"], ["c", "a"], ["c"]]
    assert files.baskets("0,1\na,b\nb,\nc,a\nc,\n", layout="baskets") == expected
    assert files.baskets("T1,a,b\nT2,b\nT3,c,a\nT4,c\n", layout="baskets") == expected
    assert "ticks" in files.refusal("tea,jam\n1,0\n1,1\n", layout="baskets")


def test_a_table_with_unknown_headers_is_not_taken_for_baskets(files):
    assert "--column" in files.refusal("nr,was,wieviel,notiz\n1,2,1,\n1,3,1,x\n2,1,,\n")


def test_a_first_basket_of_numbered_ids_is_no_header(files):
    baskets = [["item1", "item2"], ["item2"], ["item7", "item1", "item9"]]
    assert files.baskets("".join(",".join(basket) + "\n" for basket in baskets), layout="baskets") == baskets
