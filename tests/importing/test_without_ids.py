"""Files with no order ids count each basket once, however they overlap."""

import json
import random
from collections import Counter
from datetime import datetime, timedelta

import pytest

ITEMS = ["milk"] * 8 + [f"item {number}" for number in range(30)]


def drawn(count, seed=0):
    """A fifth or so are a lone milk."""
    rng = random.Random(seed)
    return [
        ["milk"] if rng.random() < 0.2 else sorted(set(rng.choices(ITEMS, k=rng.randint(1, 4))))
        for _ in range(count)
    ]


def bare(baskets):
    return "".join(",".join(basket) + "\n" for basket in baskets)


def holds(importer, baskets):
    return Counter(map(tuple, importer.baskets())) == Counter(tuple(sorted(basket)) for basket in baskets)


BASKETS = drawn(400)


@pytest.mark.parametrize(
    "parts",
    [
        [BASKETS[:250], BASKETS[150:]],
        [BASKETS[150:], BASKETS[:250]],
        [BASKETS[:250], BASKETS[230:][::-1]],
        [BASKETS[:100], BASKETS[300:], BASKETS[100:300], BASKETS],
        [BASKETS[max(end - 70, 0) : end][::-1] for end in range(40, 401, 10)],
    ],
    ids=[
        "overlapping",
        "the later first",
        "reversed",
        "disjoint, then whole",
        "a rolling week, newest first",
    ],
)
def test_bare_baskets_are_told_by_their_runs(importer, parts):
    for part in parts:
        importer.report(bare(part), "--layout", "baskets")
    assert holds(importer, BASKETS)


def test_a_short_run_is_taken_for_new_baskets(importer):
    importer.report(bare(BASKETS))
    assert importer.results(bare([*drawn(30, seed=1), *BASKETS[50:60]])) == {"new": 40}


@pytest.mark.parametrize(
    "places", [[0], [1], [7], [200], [398], [399], [30, 31, 35, 44], range(5, 300, 13), range(0, 400, 8)]
)
def test_an_edited_basket_replaces_the_stored_one(importer, places):
    importer.report(bare(BASKETS))
    edited = [[*basket[1:], "mended"] if at in places else basket for at, basket in enumerate(BASKETS)]
    assert importer.results(bare(edited)) == {"unchanged": 400 - len(places), "replaced": len(places)}
    assert holds(importer, edited)


def test_added_and_removed_rows_leave_the_rest_matched(importer):
    importer.report(bare(BASKETS))
    changed = [*BASKETS[:3], ["added"], *BASKETS[3:100], *BASKETS[102:]]
    assert importer.results(bare(changed)) == {"new": 1, "unchanged": 398}
    assert importer.results(bare([["another"], *changed])) == {"new": 1, "unchanged": 399}


def timed(baskets, shoppers, per_row, clock="%F %T"):
    """Two or three baskets a minute. Each keeps its time and shopper in any part of the list."""
    rows = ["customer," * shoppers + "date," + ("items" if per_row else "item")]
    for number, basket in baskets:
        time = datetime(2026, 3, 2, 23) + timedelta(seconds=25 * number + 1)
        head = f"c{number}," * shoppers + f"{time:{clock}},"
        rows += [head + "|".join(basket)] if per_row else [head + item for item in basket]
    return "\n".join(rows) + "\n"


@pytest.mark.parametrize("shoppers", [True, False], ids=["shoppers", "times alone"])
@pytest.mark.parametrize("per_row", [True, False], ids=["a basket per row", "a line per row"])
def test_timed_baskets_are_told_by_their_fields(importer, shoppers, per_row):
    numbered = list(enumerate(BASKETS))
    importer.report(timed(numbered[:250], shoppers, per_row))
    assert importer.results(timed(numbered[240:][::-1], shoppers, per_row)) == {"new": 150, "unchanged": 10}
    times = importer.exported()["time"]
    assert importer.results(timed(numbered, shoppers, per_row, clock="%F %H:%M")).keys() == {"unchanged"}
    assert importer.exported()["time"].equals(times)
    numbered[100] = (100, ["mended"])
    assert importer.results(timed(numbered, shoppers, per_row)) == {"replaced": 1, "unchanged": 399}
    assert holds(importer, [basket for _, basket in numbered])


def test_days_alone_keep_equal_baskets_apart(importer):
    monday, tuesday = (
        f"date,items\n{day},milk\n{day},milk\n{day},tea|jam\n" for day in ("2026-03-02", "2026-03-03")
    )
    assert [importer.results(day) for day in (monday, tuesday)] == [{"new": 3}] * 2
    assert importer.results(monday.replace("tea|jam", "milk\n2026-03-02,tea|jam")) == {
        "new": 1,
        "unchanged": 3,
    }


def test_another_tills_baskets_of_the_same_moment_add_up(importer):
    row = "date,till,item\n2026-03-02 10:00:05,{},coffee\n"
    assert [importer.results(row.format(till)) for till in "121"] == [
        {"new": 1},
        {"new": 1},
        {"unchanged": 1},
    ]
    unnamed = "date,item\n2026-03-03 10:00:05,{}\n2026-03-03 10:0{}:00,bun\n"
    importer.report(unnamed.format("coffee", 1))
    assert importer.results(unnamed.format("soup", 2)) == {"new": 2}
    assert importer.results(unnamed.format("soup", 2)) == {"unchanged": 2}


def test_an_address_in_another_case_is_the_same_visit(importer):
    content = "email,date,item\nAnn@Example.com,2026-03-02,tea\n"
    assert [importer.results(text) for text in (content, content.lower())] == [{"new": 1}, {"unchanged": 1}]


def test_a_dry_run_of_several_files_counts_as_their_import_does(importer):
    files = {
        "a": bare(BASKETS[:250]),
        "b": bare(BASKETS[150:]),
        "c": "order,item\n1,a\n",
        "d": "order,item\n1,b\n",
    }
    for name, content in files.items():
        (importer.shop.folder / name).write_text(content)
    preview, done = (
        [
            {result: report[result] for result in ("new", "unchanged", "replaced", "lost")}
            for report in json.loads(importer.shop.run("import", *files, "--json", *options).stdout)["files"]
        ]
        for options in (["--dry-run"], [])
    )
    assert preview == done
    assert [report["new"]["transactions"] for report in done] == [250, 150, 1, 0]


@pytest.mark.parametrize("step", [1, -1], ids=["ids first", "ids later"])
def test_orders_count_once_if_only_one_file_has_their_ids(importer, step):
    content = "order,customer,date,item\n1,a,2026-03-02,tea\n2,a,2026-03-02,jam\n3,b,2026-03-03,tea\n"
    first, second = [[], ["--column", "transaction_id="]][::step]
    importer.report(content, *first)
    report = importer.report(content + "4,b,2026-03-04,tea\n", *second)
    assert report["set_aside"] == {"stored already, in other baskets": 2}
    assert (report["new"]["lines"], report["unchanged"]["lines"], len(importer.exported())) == (1, 1, 4)


def test_a_tills_basket_is_not_taken_for_a_web_order_of_the_same_minute(importer):
    importer.report(
        "order,date,item\n1,2026-03-02 10:00,tea\n2,2026-03-02 10:05,tea\n2,2026-03-02 10:05,jam\n"
    )
    assert importer.results("date,item\n2026-03-02 10:00,tea\n2026-03-02 10:05,tea\n") == {"new": 2}


def test_an_export_of_derived_ids_imports_back(importer):
    importer.report(timed(enumerate(BASKETS[:30]), shoppers=True, per_row=True))
    importer.shop.run("export", "out.csv")
    assert importer.results((importer.shop.folder / "out.csv").read_text()) == {"unchanged": 30}


@pytest.mark.parametrize("second", [slice(200, 400), slice(170, 400)], ids=["disjoint", "overlapping"])
def test_one_days_two_files_share_only_what_is_no_coincidence(importer, second):
    for part in (BASKETS[:200], BASKETS[second]):
        importer.report("date,items\n" + "".join(f"2026-03-02,{'|'.join(basket)}\n" for basket in part))
    assert holds(importer, BASKETS)


def test_guests_who_were_stored_as_one_basket_do_not_come_again(importer):
    content = "customer id,email,date,item\n,a@x.org,2026-03-02 11:00,tea\n,b@x.org,2026-03-02 11:00,jam\n"
    importer.report(content, "--column", "email=")
    assert (importer.results(content), importer.baskets()) == ({}, [["jam", "tea"]])


def test_a_renamed_best_seller_doubles_nothing(importer):
    importer.report(bare(BASKETS))
    renamed = [basket if at % 4 or not 80 < at < 390 else ["renamed"] for at, basket in enumerate(BASKETS)]
    assert "new" not in importer.results(bare(renamed), "--replace")
    assert holds(importer, renamed)
