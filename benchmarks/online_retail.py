"""Converts UCI Online Retail (Chen, Sain and Guo, 2012) to a shop in the canonical tables.

usage: online_retail.py FOLDER_OF_DAILY_FILES OUT
"""

import sys
from pathlib import Path

import pandas as pd

CONFIG = '[shop]\ntimezone = "Europe/London"\n\n[catalog]\npath = "products.csv"\n\n[events]\npath = "events.csv"\n'


def main(source: Path, out: Path) -> None:
    lines = pd.concat(pd.read_csv(file, dtype=str, keep_default_na=False) for file in sorted(source.glob("*.csv*")))
    lines = lines.assign(price=lines.UnitPrice.astype(float), StockCode=lines.StockCode.str.upper())
    # Cancellations have a negative quantity. Postage and fees have codes without a product's five digits.
    sold = lines[(lines.Quantity.astype(int) > 0) & (lines.price > 0) & lines.StockCode.str.match(r"\d{5}")]
    out.mkdir(parents=True, exist_ok=True)
    products = sold.groupby("StockCode").agg(
        title=("Description", lambda titles: titles.mode()[0]), price=("price", "median")
    )
    products.round(2).to_csv(out / "products.csv", index_label="id")
    events = {
        "timestamp": sold.InvoiceDate,
        "user_id": sold.CustomerID.str.removesuffix(".0"),
        "item_id": sold.StockCode,
        "event": "purchase",
        "session_id": sold.InvoiceNo,
    }
    pd.DataFrame(events).to_csv(out / "events.csv", index=False)
    (out / "recsys.toml").write_text(CONFIG)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
