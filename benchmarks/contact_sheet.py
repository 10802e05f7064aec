"""Draws the first room on the pages of a few random products, so that a person can judge them.

usage: contact_sheet.py OUT.png ROWS RECSYS_TOML...

Each config's live version gets a column, for the same products, which are outlined.
"""

import random
import sys
import textwrap
from pathlib import Path

from PIL import Image, ImageDraw

from recsys.assortments.photos import decode_photo
from recsys.config.load import ConfigFile
from recsys.pipeline.runner import Run
from recsys.pipeline.steps.catalog import load_catalog
from recsys.places import locate
from recsys.serving.connect import open_store
from recsys.serving.reader import LiveReader

SIDE, CAPTION, GAP = 130, 38, 40


def main(out: str, rows: str, *configs: str) -> None:
    columns = []
    for config in configs:
        with Run(ConfigFile(Path(config)), "assortments") as run:
            catalog = load_catalog(run.artefact("catalog")).set_index("id")
        with open_store(run.config) as store:
            listings = LiveReader(store, "assortments").listings()
            columns.append({page.item_id: page.assortments[0].items for page in listings if page.assortments})
    shown = random.Random(1).sample(sorted(set.intersection(*map(set, columns))), int(rows))
    width = GAP + SIDE * max(len(column[page]) for column in columns for page in shown)
    sheet = Image.new("RGB", (width * len(columns), (SIDE + CAPTION) * len(shown)), "white")
    draw = ImageDraw.Draw(sheet)
    for number, column in enumerate(columns):
        for row, page in enumerate(shown):
            for place, item_id in enumerate(column[page]):
                left, top = number * width + place * SIDE, row * (SIDE + CAPTION)
                for photo in catalog.images[item_id][:1]:
                    pixels = decode_photo(locate(photo).read_bytes())
                    sheet.paste(Image.fromarray(pixels).resize((SIDE, SIDE)), (left, top))
                draw.text((left + 3, top + SIDE), textwrap.fill(catalog.title[item_id], 24), "black", font_size=10)
                if item_id == page:
                    draw.rectangle((left, top, left + SIDE - 1, top + SIDE - 1), outline="red")
    sheet.save(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
