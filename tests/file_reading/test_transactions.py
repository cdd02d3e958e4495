import polars as pl


def test_order_fields_fill_only_their_own_order(files):
    content = "order,date,customer,item\n1,2026-01-05,c,a\n2,,,b\n1,,,c\n"
    assert files.lines(content, "item", "shopper_id", "time") == [
        ("a", "c", "2026-01-05 00:00"),
        ("c", "c", "2026-01-05 00:00"),
        ("b", None, None),
    ]


def test_an_id_given_once_carries_on(files):
    merged = "order,customer,item\n1,c,a\n,,b\n2,,c\n,,d\nTotal,,4\n"
    headed = "order,customer,item\n1,c,\n,,a\n,,b\n2,,\n,,c\n,,d\n"
    for content in (merged, headed):
        assert files.lines(content, "transaction_id", "shopper_id") == [("1", "c")] * 2 + [("2", None)] * 2


def test_a_gap_among_ids_is_refused(files):
    assert "line 4, no transaction id" in files.refusal("order,item\n1,a\n1,b\n,c\n")
    assert "line 3, no transaction id" in files.refusal("order,customer,item\n1,c,a\n,d,b\n,,c\n")


def test_reused_ids_are_refused_with_a_cure_that_works(files):
    for header, first, second in [
        ("Day", "2026-01-05", "2026-01-06"),
        ("Store", "N", "S"),
        ("Till", "1", "2"),
        ("Client", "c", "d"),
    ]:
        content = f"Receipt,{header},Item\n1,{first},a\n1,{second},b\n"
        assert f"--column transaction_id={header}+Receipt" in files.refusal(content)
        assert files.baskets(content, columns={"transaction_id": f"{header}+Receipt"}) == [["a"], ["b"]]


def test_a_receipt_may_cross_midnight(files):
    content = "receipt,time,item\n1,2026-01-05 23:59,a\n1,2026-01-06 00:01,b\n"
    assert files.lines(content, "time") == ["2026-01-05 23:59"] * 2


def test_joined_ids_neither_collide_nor_depend_on_a_dates_spelling(files):
    assert len(files.baskets("x,y,item\na|b,c,1\na,b|c,2\n", columns={"transaction_id": "x+y"})) == 2
    for day in ("2026-01-15", "15.1.26"):
        content = f"date,receipt,item\n{day},7,a\n"
        assert files.lines(content, "transaction_id", columns={"transaction_id": "date+receipt"}) == [
            "2026-01-15|7"
        ]


def test_derived_ids_are_stable_and_do_not_name_the_shopper(files):
    content = "member,date,item\nkim,2026-01-15,a\nlee,2026-01-15,b\nkim,2026-01-15,c\n"
    assert files.baskets(content) == [["a", "c"], ["b"]]
    ids = files.lines(content, "transaction_id")
    assert ids == files.lines(
        content.replace("2026-01-15", "15/01/2026"), "transaction_id", timezone="Asia/Tokyo"
    )
    assert "kim" not in ids[0]
    assert "line 5, no transaction id" in files.refusal(content + "guest,2026-01-15,d\n")
    assert "--column transaction_id" in files.refusal("date,item\n2026-01-15,a\n")


def test_a_grown_file_of_baskets_keeps_its_ids_and_another_file_shares_none(files):
    week = "a\n" * 30
    first, grown, other = (
        set(files.lines(text, "transaction_id", layout="baskets")) for text in (week, week + "b\n", "a\nb\n")
    )
    assert len(first) == 30
    assert first < grown
    assert not first & other


def test_pasted_exports_count_an_order_once_but_a_page_break_loses_nothing(files):
    header = "order,item,status\n"
    pasted = f"{header}1,a,paid\n2,b,paid\n\ufeff{header}2,b,cancelled\n3,c,paid\n"
    assert files.lines(pasted, "item", "status") == [("a", "sale"), ("b", "cancelled"), ("c", "sale")]
    assert files.baskets(f"{header}1,a,paid\n{header}1,b,paid\n") == [["a", "b"]]


def test_a_status_on_the_first_line_is_the_orders(files):
    content = "order,item,status\n1,a,refunded\n1,b,\n2,c,paid\n2,d,\n"
    assert files.lines(content, "status") == ["cancelled", "cancelled", "sale", "sale"]


def test_voids_and_returns_touch_only_their_lines(files):
    voids = "receipt,item,qty,Void?\n1,a,1,\n1,b,1,Y\n2,c,1,Y\n2,d,1,\n3,e,1,\n3,e,-1,Y\n4,f,1,N\n"
    assert files.lines(voids, "item", "quantity", "status") == [
        (item, quantity, "sale") for item, quantity in zip("adeef", (1, 1, 1, -1, 1), strict=True)
    ]
    swap = "receipt,item,qty,line total,type\n1,a,1,2,SALE\n1,b,2,-6,RETURN\n"
    assert files.lines(swap, "quantity", "price") == [(1, 2), (-2, 3)]


def test_views_are_not_purchases(files):
    content = (
        "timestamp,visitorid,event,itemid,transactionid\n1433221332,7,view,a,\n1433221339,7,transaction,b,4\n"
    )
    assert files.baskets(content) == [["b"]]


def test_rejects_take_whole_transactions_and_import_once_mended(files):
    rejects = files.folder / "rejects.csv"
    content = (
        "Title\norder;shopper_id;item;qty;note\n1;guest;a;-1;=x\n2;c;b;1;\n1;;c;two;\n3;c;d;1;x;y\n4;c;e"
    )
    orders = files.orders(content, rejects=rejects)
    assert (orders.lines["item"].to_list(), orders.rejected) == (["b"], 4)
    written = pl.read_csv(rejects)
    assert written["rejected_line"].to_list() == [3, 5, 6, 7]
    assert written["note"].to_list() == ["'=x", None, "x;y", None]
    assert "'two' is not a number" in written["rejected_because"][1]
    mended = rejects.read_text().replace(",two,", ",2,")
    assert files.lines(mended, "shopper_id", "item", "quantity")[:2] == [(None, "a", -1), (None, "c", 2)]
