"""Draws a piece: its kind gives the shape, and its style the colours and pattern."""

from random import Random

from PIL import Image, ImageDraw

from recsys.demo.furniture import Colour, Piece

SIDE = 224
_LEG_HEIGHT = 8
Box = tuple[int, int, int, int]


def _seating(left: int, right: int, seats: int) -> list[Box]:
    width = (right - left - 16) // seats
    backs = [(left + 8 + seat * width, 28, left + 8 + (seat + 1) * width, 56) for seat in range(seats)]
    return [*backs, (left + 6, 54, right - 6, 72), (left, 44, left + 9, 72), (right - 9, 44, right, 72)]


# Boxes on a 100 x 100 grid, back to front.
_SHAPES: dict[str, list[Box]] = {
    "sofa": _seating(4, 96, 3),
    "loveseat": _seating(15, 85, 2),
    "sectional": [*_seating(2, 98, 4), (62, 56, 98, 82)],
    "armchair": _seating(27, 73, 1),
    "coffee table": [(16, 54, 84, 64), (8, 42, 92, 54)],
    "side table": [(44, 42, 56, 72), (34, 70, 66, 78), (26, 26, 74, 42)],
    "TV stand": [(6, 42, 36, 70), (36, 42, 64, 70), (64, 42, 94, 70), (4, 37, 96, 43)],
    "bookcase": [(28, top, 72, top + 19) for top in range(6, 82, 19)],
    "ottoman": [(26, 52, 74, 72), (23, 38, 77, 54)],
    "sofa cover": [(18, 52, 82, 68), (22, 36, 78, 52)],
}


def draw_piece(piece: Piece, rng: Random) -> Image.Image:
    stretch, shift = rng.uniform(0.88, 1.0), rng.uniform(-4, 4)
    red, green, blue = (level + rng.randint(-10, 10) for level in piece.style.colours[piece.colour])
    cloth = _pattern(piece.style.pattern, (red, green, blue), piece.style.trim, rng.randint(11, 14))

    def to_pixels(box: Box) -> list[float]:
        xs = [(50 + (x - 50) * stretch) * SIDE / 100 for x in box[::2]]
        ys = [(y + shift) * SIDE / 100 for y in box[1::2]]
        return [xs[0], ys[0], xs[1], ys[1]]

    picture = Image.new("RGB", (SIDE, SIDE), "white")
    pen = ImageDraw.Draw(picture)
    boxes = _SHAPES[piece.kind.name]
    floor = max(box[3] for box in boxes)
    base = [box for box in boxes if box[3] == floor]
    for x in (min(box[0] for box in base) + 2, max(box[2] for box in base) - 6):
        pen.rectangle(to_pixels((x, floor - 2, x + 4, floor + _LEG_HEIGHT)), piece.style.trim)
    for box in boxes:
        mask = Image.new("L", picture.size)
        ImageDraw.Draw(mask).rounded_rectangle(to_pixels(box), 5, 255)
        picture.paste(cloth, mask=mask)
        pen.rounded_rectangle(to_pixels(box), 5, outline=(red // 2, green // 2, blue // 2), width=2)
    return picture


def _pattern(name: str, ground: Colour, trim: Colour, step: int) -> Image.Image:
    cloth = Image.new("RGB", (SIDE, SIDE), ground)
    pen = ImageDraw.Draw(cloth)
    for at in range(-SIDE, 2 * SIDE, step):
        if name == "planks":
            pen.line((0, at, SIDE, at), trim, 2)
        elif name == "stripes":
            pen.line((at, 0, at, SIDE), trim, 5)
        elif name == "diamonds":
            pen.line((at, 0, at + SIDE, SIDE), trim)
            pen.line((at, 0, at - SIDE, SIDE), trim)
        elif name == "zigzag":
            pen.line([(x, at + 6 * (x // 8 % 2)) for x in range(0, SIDE + 8, 8)], trim, 3)
        elif name == "rivets":
            for x in range(0, SIDE, step):
                pen.circle((x, at), 2, trim)
    return cloth
