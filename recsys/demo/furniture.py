"""The demo's catalogue: every kind of piece in every style."""

from dataclasses import dataclass
from random import Random

Colour = tuple[int, int, int]
PIECES_PER_KIND_AND_STYLE = 6


@dataclass(frozen=True)
class Style:
    name: str
    pattern: str
    colours: dict[str, Colour]
    trim: Colour
    materials: tuple[str, ...]
    traits: tuple[str, ...]
    price_factor: float


@dataclass(frozen=True)
class Kind:
    name: str
    category: str
    usual_price: int


@dataclass(frozen=True)
class Piece:
    id: str
    kind: Kind
    style: Style
    colour: str
    material: str
    title: str
    description: str
    price: str


STYLES = (
    Style("rustic", "planks", {"chestnut": (140, 84, 46), "honey": (190, 136, 70)}, (74, 44, 24),
          ("reclaimed pine", "barnwood"), ("weathered", "farmhouse", "knotty"), 1.0),
    Style("industrial", "rivets", {"gunmetal": (78, 84, 92), "graphite": (48, 50, 54)}, (176, 180, 186),
          ("cast iron", "raw steel"), ("riveted", "loft", "factory"), 0.9),
    Style("coastal", "stripes", {"navy": (36, 74, 140), "azure": (70, 146, 204)}, (240, 236, 222),
          ("sailcloth", "driftwood"), ("breezy", "harbour", "striped"), 0.8),
    Style("glam", "diamonds", {"plum": (110, 36, 104), "ruby": (164, 28, 70)}, (226, 184, 72),
          ("velvet", "polished brass"), ("tufted", "gilded", "deco"), 1.6),
    Style("nordic", "plain", {"chalk": (218, 216, 208), "mist": (190, 200, 200)}, (206, 176, 130),
          ("pale birch", "wool felt"), ("minimal", "airy", "tapered"), 1.1),
    Style("bohemian", "zigzag", {"saffron": (232, 150, 30), "terracotta": (206, 92, 50)}, (24, 120, 110),
          ("rattan", "woven jute"), ("kilim", "fringed", "eclectic"), 0.7),
)  # fmt: skip

KINDS = (
    Kind("sofa", "Living room > Sofas", 900),
    Kind("loveseat", "Living room > Loveseats", 600),
    Kind("sectional", "Living room > Sectionals", 1600),
    Kind("coffee table", "Living room > Coffee tables", 260),
    Kind("side table", "Living room > Side tables", 120),
    Kind("TV stand", "Living room > TV stands", 340),
    Kind("bookcase", "Living room > Bookcases", 240),
    Kind("ottoman", "Living room > Ottomans", 130),
    Kind("armchair", "Living room > Armchairs", 380),
    # It has no place in the living-room preset, though its name holds "sofa".
    Kind("sofa cover", "Textiles > Covers", 60),
)

_SYLLABLES = ("al", "bre", "cor", "del", "en", "fa", "gil", "ho", "ka", "lo", "mar", "no", "ra", "sel", "tu", "vi")
_REMARKS = ("Easy to assemble.", "Wipes clean.", "Made to last.", "Ships in one box.", "Suits small homes.")


def make_pieces(rng: Random) -> list[Piece]:
    pieces: list[Piece] = []
    for kind in KINDS:
        for style in STYLES * PIECES_PER_KIND_AND_STYLE:
            colour, material = rng.choice(list(style.colours)), rng.choice(style.materials)
            trait, other_trait = rng.sample(style.traits, 2)
            series = "".join(rng.choices(_SYLLABLES, k=3)).capitalize()
            price = round(kind.usual_price * style.price_factor * rng.uniform(0.6, 1.5))
            title = f"{series} {trait} {kind.name}, {colour}"
            description = f"This {other_trait} {kind.name} comes in {material}. {' '.join(rng.sample(_REMARKS, 2))}"
            pieces.append(
                Piece(f"P{len(pieces) + 1:04}", kind, style, colour, material, title, description, f"{price}.99")
            )
    return pieces
