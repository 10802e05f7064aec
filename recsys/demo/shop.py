"""Writes the demo shop's files."""

import tempfile
from pathlib import Path
from random import Random

from recsys.demo.furniture import make_pieces
from recsys.demo.pictures import draw_piece
from recsys.demo.shoppers import make_events
from recsys.errors import BadInput
from recsys.spreadsheet import write_csv

EXAMPLE_ITEM = "P0001"
_NOTICE = "# This shop is made up: `recsys demo` generated it from seed {seed}. planted.csv holds the true styles.\n"
_CONFIG = """
[shop]
name = "demo"

[catalog]
path = "products.csv"

[events]
path = "events.csv"

[rooms.living_room]
preset = "living_room"
budgets = [2500, 4000]
"""


def write_shop(folder: Path, seed: int) -> Path:
    """Returns the config file. A shop from the same seed is left as it is, and nothing else is ever overwritten."""
    config, notice = folder / "recsys.toml", _NOTICE.format(seed=seed)
    if config.is_file() and config.read_bytes().startswith(notice.encode()):
        return config
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise BadInput(f"{folder} is not empty, and holds no demo shop of seed {seed}. Give a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    # Aside at first, so that an interrupted run leaves the folder empty.
    with tempfile.TemporaryDirectory(dir=folder) as draft:
        _generate(Path(draft), Random(seed))
        for path in Path(draft).iterdir():
            path.rename(folder / path.name)
    config.write_text(notice + _CONFIG)
    return config


def _generate(folder: Path, rng: Random) -> None:
    pieces = make_pieces(rng)
    (folder / "images").mkdir()
    for piece in pieces:
        draw_piece(piece, rng).save(folder / "images" / f"{piece.id}.jpg", quality=90)
    write_csv(
        folder / "products.csv",
        ("id", "title", "description", "category", "price", "images", "color", "material"),
        (
            (p.id, p.title, p.description, p.kind.category, p.price, f"images/{p.id}.jpg", p.colour, p.material)
            for p in pieces
        ),
    )
    write_csv(folder / "planted.csv", ("id", "kind", "style"), ((p.id, p.kind.name, p.style.name) for p in pieces))
    write_csv(
        folder / "events.csv",
        ("timestamp", "user_id", "item_id", "event", "session_id"),
        ((f"{moment:%Y-%m-%dT%H:%M:%SZ}", *rest) for moment, *rest in make_events(pieces, rng)),
    )
