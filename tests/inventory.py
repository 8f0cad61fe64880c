"""The operator inventory, which lies beside the checkout."""

import csv
from pathlib import Path

INVENTORY = Path(__file__).parents[2] / "shared" / "operators.tsv"


def required_rows():
    with INVENTORY.open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file, delimiter="\t") if row["status"] != "vendor"]
