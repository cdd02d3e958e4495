"""What share of orders could be picked wholly from a zone of best-sellers? Simulated on synthetic baskets."""

import json
import os
from collections import Counter
from urllib.request import Request, urlopen

SERVER = os.environ.get("PANNIER_URL", "http://127.0.0.1:8000")
HEADERS = {"X-API-Key": os.environ.get("PANNIER_API_KEY", ""), "Content-Type": "application/json"}
ORDERS = 5_000


def baskets(seed: int) -> list[list[str]]:
    options = json.dumps({"count": ORDERS, "seed": seed}).encode()
    with urlopen(Request(f"{SERVER}/synthetic-baskets", options, HEADERS), timeout=600) as reply:
        return json.load(reply)["baskets"]


def main() -> None:
    # The zone is planned on one set of orders and tried on another, as it would be in life.
    planned_on, orders = baskets(seed=1), baskets(seed=2)
    best_sellers = [item for item, _ in Counter(i for order in planned_on for i in order).most_common()]
    lines = [item for order in orders for item in order]

    print("Items in the zone  Lines picked there  Whole orders picked there")
    for share in (0.05, 0.1, 0.25, 0.5, 0.75):
        zone = set(best_sellers[: round(share * len(best_sellers))])
        of_lines = sum(item in zone for item in lines) / len(lines)
        of_orders = sum(zone.issuperset(order) for order in orders) / len(orders)
        print(f"{len(zone):>17,}  {of_lines:>18.1%}  {of_orders:>25.1%}")


if __name__ == "__main__":
    main()
