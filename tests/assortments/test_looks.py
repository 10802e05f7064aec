import numpy as np
import pytest

from recsys.assortments.looks import Projection, describe_colours, level_scenes, main_photos
from recsys.matrices import is_placeholder

RED, BLUE = (150, 30, 30), (30, 30, 150)


def photo(colour, side, background=(255, 255, 255)):
    pixels = np.full((224, 224, 3), background, np.uint8)
    pixels[112 - side : 112 + side, 112 - side : 112 + side] = colour
    return pixels


def test_a_products_colours_do_not_depend_on_its_size_or_its_surroundings():
    small, large, scene, other = (
        describe_colours(pixels) for pixels in (photo(RED, 20), photo(RED, 90), photo(RED, 60, BLUE), photo(BLUE, 20))
    )
    assert small[:-1] == pytest.approx(large[:-1])
    assert small[:-1] == pytest.approx(scene[:-1])
    assert (small @ other, small[-1], scene[-1]) == (0, False, True)
    assert np.square(describe_colours(photo(RED, 0))).sum() == 1


def test_the_main_photo_is_the_first_on_white():
    images = [["scene", "broken", "white", "detail"], ["broken", "scene"], []]
    readable = {"scene": 0, "detail": 1, "white": 2}
    assert main_photos(images, readable, np.array([True, False, False])).tolist() == [2, 0, -1]


def test_being_shown_in_a_room_is_no_likeness():
    looks = np.repeat(np.array([[1, 5], [-1, 5], [1, -1], [-1, -1], [0, 0]], np.float32), 10, axis=0)
    assert level_scenes(looks, np.arange(50) < 20) == pytest.approx(looks * [1, 0], abs=1e-5)
    assert (level_scenes(looks, np.arange(50) < 2) == looks).all()


def test_equal_photos_give_no_axes_and_variants_may_share_a_picture():
    assert Projection.fit(np.ones((5, 9)), 4, standardise=True)(np.ones(9)).shape == (0,)
    photos = np.repeat([[1.0, 2], [3, 4]], 12, axis=0)
    assert is_placeholder(photos, np.minimum(np.arange(24), 12)).tolist() == [True] * 12 + [False] * 12
