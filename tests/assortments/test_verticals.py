import pytest

from recsys.assortments.verticals import assign_kinds
from recsys.config.rooms import Room

LIVING_ROOM = Room.model_validate({"preset": "living_room"})


@pytest.mark.parametrize(
    ("title", "category", "kind"),
    [
        ("Abner Sofa Grey", "", "sofa"),
        ("Oslo", "Living room > Couches", "sofa"),
        ("Oslo", "Home & Garden > Sofas > Leather", "sofa"),
        ("Oslo Love-Seat", "Sofas & Loveseats", "loveseat"),
        ("Oslo Sectional Sofa", "Sofas", "sectional"),
        ("Oslo Sofa", "Sectional sofas", "sectional"),
        ("Power Recliner Sofa", "", "sofa"),
        ("Sofa with Ottoman and Cushions", "", "sofa"),
        ("Black and White Sofa, tapered legs", "", "sofa"),
        ("Recliner and Ottoman", "", "chair"),
        ("60 TV Stand", "", "entertainment_center"),
        ("Tall Bookcase", "TV stands & bookcases", "bookshelf"),
        ("Sofa Table Walnut", "Sofas", "accent_table"),
        ("Lamp Table", "", "accent_table"),
        ("Turned Leg Coffee Tables, Set of 2", "", "coffee_table"),
        ("Stretch Sofa Cover", "", ""),
        ("Sofa seat cushion", "", ""),
        ("Cover for 2-seat sofa", "Sofas", ""),
        ("Coffee table leg", "", ""),
        ("Oslo Sofa", "Sofas > Legs", ""),
        ("Outdoor Teak Sofa", "", ""),
        ("Oak Dining Chair", "", ""),
        ("Oak Chair", "Kitchen & Dining > Chairs", ""),
        ("3-seat sofa, outdoor", "", ""),
        ("Sofa for dogs", "", ""),
        ("Cover two-seat sofa", "", ""),
        ("Leather cleaner for sofa", "", ""),
        ("Sofa with removable cover", "", "sofa"),
        ("Sofa Desk Table", "", ""),
        ("Glider Ottoman", "", ""),
        ("Chairman Mug", "", ""),
        ("", "", ""),
    ],
)
def test_the_living_room_preset(title, category, kind):
    assert assign_kinds(LIVING_ROOM, [title], [category]) == [kind]


@pytest.mark.parametrize(
    ("preset", "kinds"),
    [
        (
            "bedroom",
            {
                "Oak Bed Frame, King": "bed", "Bedside Table": "nightstand", "Chest of 4 drawers": "dresser",
                "Dresser with Mirror": "dresser", "Bedside Table Lamp": "lamp", "Wardrobe": "wardrobe",
                "Wardrobe 2 Door": "wardrobe", "Double Bed Duvet": "", "Under Bed Bag": "",
                "Sofa Bed": "", "Dog Bed": "", "Bed Sheet": "", "Wardrobe door": "", "Bath Rug": "", "Rug Pad": "",
            },
        ),
        (
            "dining_room",
            {
                "Extendable Table": "dining_table", "Dining Table with 4 Chairs": "dining_table", "Buffet": "sideboard",
                "Beech Chair": "", "Dining Chairs, Set of 2": "dining_chair", "Chandelier": "light",
                "Accent Chair": "", "Office Chair": "", "Dining Table Runner": "", "Pendant Lamp Shade": "",
            },
        ),
        (
            "home_office",
            {
                "Standing Desk": "desk", "Desk Chair": "office_chair", "Desk Lamp": "lamp", "File Cabinet": "storage",
                "Desk Organizer": "", "Office Chair Mat": "", "Kids Desk": "", "Dining Chair": "",
            },
        ),
    ],
)  # fmt: skip
def test_the_other_presets(preset, kinds):
    found = assign_kinds(Room.model_validate({"preset": preset}), list(kinds), [""] * len(kinds))
    assert dict(zip(kinds, found, strict=True)) == kinds


def test_a_plain_chair_is_a_dining_chair_only_in_a_shop_that_names_none():
    titles = ["Dining Table", "Beech Chair", "Accent Chair"]
    assert assign_kinds(Room.model_validate({"preset": "dining_room"}), titles, [""] * 3)[1:] == ["dining_chair", ""]


def test_a_department_that_lists_other_things_makes_nothing_a_piece():
    bedroom = Room.model_validate({"preset": "bedroom"})
    assert assign_kinds(bedroom, ["Towel", "Oslo Bed"], ["Bed & Bath > Towels", "Bed & Bath"]) == ["", "bed"]


def test_phrases_in_another_script():
    room = Room.model_validate({"seed": ["sofa"], "verticals": {"sofa": {"phrases": ["ソファー"]}}})
    assert assign_kinds(room, ["北欧ソファー3人掛け", "テーブル"], ["", ""]) == ["sofa", ""]
