"""Write tonight's campaign list into a folder: python nightly_campaign.py FOLDER"""

import csv
import io
import os
import sys
import zlib
from datetime import date
from pathlib import Path
from urllib.request import Request, urlopen

SERVER = os.environ.get("PANNIER_URL", "http://127.0.0.1:8000")
HEADERS = {"X-API-Key": os.environ.get("PANNIER_API_KEY", "")}
LEAST, MOST = 0.2, 0.8  # the others will buy anyway, or are likely gone
COLUMNS = ["shopper_id", "group", "probability", "item_1", "item_2", "item_3"]


def main(folder: Path) -> None:
    with urlopen(Request(f"{SERVER}/campaign-list?recommend=3", headers=HEADERS), timeout=3600) as reply:
        rows = csv.DictReader(io.TextIOWrapper(reply, "utf-8", newline=""))
        undecided = [row for row in rows if LEAST <= float(row["probability"]) <= MOST]
    for row in undecided:
        row["group"] = "control" if zlib.crc32(row["shopper_id"].encode()) % 10 == 0 else "contact"

    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"{date.today()}.draft"
    with draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(undecided)
    done = draft.replace(draft.with_suffix(".csv"))  # so that a mail tool never picks up half a list
    print(f"Wrote {len(undecided):,} shoppers to {done}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__))
