"""Guesses at what a shop's columns and events mean. `recsys init` writes them down, and nothing else guesses."""

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd

from recsys.config.events import IGNORE, RETURN
from recsys.ingest.header import LINES_SEARCHED, MAX_FIELD_CHARACTERS, SEPARATORS, find_columns, open_text
from recsys.init.sample import Sample
from recsys.places import Place

# For each role, the names that shops give its column, likeliest first. Underscores do not count.
CATALOG_SYNONYMS = {
    "id": "id item_id product_id sku variant_sku article_id article_number stock_code product_code asin ean code",
    "title": "title name product_name product_title item_name article_name description",
    "description": "description product_description long_description body short_description summary",
    "category": "category categories category_path category_name product_category product_type category_code type",
    "brand": "brand brand_name vendor manufacturer",
    "price": "price regular_price unit_price list_price retail_price",
    "sale_price": "sale_price special_price discounted_price",
    "sale_starts": "sale_starts sale_start sale_start_date sale_from special_from_date special_price_from_date",
    "sale_ends": "sale_ends sale_end sale_end_date sale_until sale_to special_to_date special_price_to_date",
    "sale_period": "sale_period sale_price_effective_date",
    "currency": "currency currency_code",
    "images": "images image image_url image_urls image_link photo photos picture",
    "group_id": "group_id item_group_id parent_id parent_sku",
    "variant_ids": "variant_ids",
    "available": "available availability in_stock is_in_stock stock_status",
    "quantity": "stock stock_quantity inventory inventory_quantity qty quantity",
}
EVENT_SYNONYMS = {
    "timestamp": "timestamp event_timestamp event_time datetime invoice_date order_date created_at event_date "
    "date time ts",
    "item_id": "item_id product_id stock_code sku lineitem_sku article_id variant_id asin item product",
    "user_id": "user_id customer_id visitor_id client_id user_pseudo_id anonymous_id user customer email",
    "session_id": "session_id user_session session visit_id",
    "event": "event event_type event_name action behavior_type behavior",
}
ORDER_SYNONYMS = {
    "session_id": "order_id order_number order_no invoice_no invoice_id invoice transaction_id order",
    "quantity": "quantity qty lineitem_quantity units",
    "status": "status order_status financial_status",
}
PRODUCT_SYNONYMS = {
    "title": "title product_name product_title item_name lineitem_name description",
    "category": "category category_name product_category category_code",
    "brand": "brand vendor",
    "price": "price unit_price item_price lineitem_price",
}
_MEANINGS = {
    IGNORE: "remove|page|list|search|checkout|wish|promo",
    RETURN: "refund|return|cancel",
    "compare": "compar",
    "cart": "cart|basket|bag",
    "purchase": "purchas|transaction|order|buy|bought|sale",
    "view": "view|click|detail|^pv$",
}
_FEE = re.compile(
    r"(?i)^(manual|discount|samples?|adjust.*)$|\b(postage|carriage|shipping|delivery|freight|fees?|charges?|commission)$"
    r"|\bgift ?voucher\b"
)
_NO_ATTRIBUTE = re.compile(r"(^|_)(id|url|link|price|cost|date|created|updated|sku|gtin|ean|barcode)s?($|_)")
_LIKE_A_TIME = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[./]\d\d?[./]\d{4}.*|1\d{9}(\d{3}){0,2}")
_YES_OR_NO = {"true", "false", "yes", "no"}


def spellings(synonyms: str) -> list[str]:
    return [spelled for name in synonyms.split() for spelled in dict.fromkeys((name, name.replace("_", "")))]


def guess_columns(columns: Sequence[str], synonyms: Mapping[str, str]) -> dict[str, str]:
    """No column gets two roles."""
    found: dict[str, str] = {}
    for role, names in synonyms.items():
        if own := [column for column in find_columns(spellings(names), columns) if column not in found.values()]:
            found[role] = own[0]
    return found


def guess_attributes(sample: Sample, taken: Sequence[str]) -> list[str]:
    """The other columns that hold words."""

    def holds_words(column: str) -> bool:
        values = [record[column] for record in sample.records if record.get(column)]
        worded = [value for value in values if re.search(r"[^\W\d]", value) and "://" not in value]
        return 2 * len(worded) > len(values) and not {value.lower() for value in worded} <= _YES_OR_NO

    return [c for c in sample.columns if c not in taken and not _NO_ATTRIBUTE.search(c) and holds_words(c)]


def guess_meaning(name: str) -> str:
    return next((meaning for meaning, pattern in _MEANINGS.items() if re.search(pattern, name.lower())), IGNORE)


def guess_header(path: Place, name: str) -> list[str]:
    """For a file with none: the time and the event by their values, and the other columns by number.

    Empty if the first line is not data either.
    """
    with open_text(path, name) as text:
        lines = [line for _ in range(LINES_SEARCHED) if (line := text.readline(MAX_FIELD_CHARACTERS)).strip()]
    rows = max((list(csv.reader(lines, delimiter=mark)) for mark in SEPARATORS), key=lambda rows: sum(map(len, rows)))
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    header = [f"column_{number + 1}" for number in range(width)]
    for number, values in enumerate(zip(*(row for row in rows if len(row) == width), strict=True)):
        if "timestamp" not in header and all(map(_LIKE_A_TIME.fullmatch, values)):
            header[number] = "timestamp"
        elif "event" not in header and all(guess_meaning(value) != IGNORE for value in values):
            header[number] = "event"
    return header if "timestamp" in header else []


def guess_fees(catalog: pd.DataFrame) -> dict[str, str]:
    """The titles, by id, of order lines that look like postage and other charges."""
    return {item_id: title for item_id, title in zip(catalog.id, catalog.title, strict=True) if _FEE.search(title)}
