import pytest

from recsys.config.load import ConfigFile
from recsys.errors import BadInput
from scripts.document_settings import MANUAL, updated_manual

CATALOG = '[catalog]\npath = "products.csv"\n'


def load(folder, text, *overrides):
    (folder / "recsys.toml").write_text(text)
    return ConfigFile(folder / "recsys.toml", overrides).load()


def test_paths_are_relative_to_the_file(tmp_path):
    config = load(tmp_path, CATALOG + '[storage]\ncache = "elsewhere"')
    assert config.store.path == tmp_path / ".recsys/store.sqlite"
    assert config.storage.artefacts == tmp_path / ".recsys/artefacts"
    assert config.storage.cache == tmp_path / "elsewhere"


def test_events_are_one_table_or_several(tmp_path):
    one = load(tmp_path, CATALOG + '[events]\npath = "a"')
    several = load(tmp_path, CATALOG + '[[events]]\npath = "a"\n[[events]]\npath = "b"', "events.1.event=purchase")
    assert several.events[:1] == one.events
    assert several.events[1].event == "purchase"


def test_overrides_take_toml_values_and_bare_text(tmp_path):
    config = load(tmp_path, CATALOG, "assortments.basket_size=[2, 5]", "shop.timezone=Asia/Tokyo", "catalog.path=2024")
    assert (config.assortments.basket_size, config.shop.timezone) == ((2, 5), "Asia/Tokyo")
    assert config.catalog.path == "2024"


def test_an_arm_changes_only_what_it_names_and_drops_another_recipes_cut_off(tmp_path):
    text = "[alternatives]\nkeep = 7\nmin_score = 0.1\nlearned.passes = 3\n"
    text += '[experiments.alternatives]\narm = "b"\nsettings = { recipe = "paper", learned.batch = 9 }'
    config = load(tmp_path, text)
    own = config.for_arm("alternatives", "b").alternatives
    assert (own.recipe, own.keep, own.min_score, own.learned.passes, own.learned.batch) == ("paper", 7, None, 3, 9)
    assert (config.arms("alternatives"), config.arms("assortments")) == (["main", "b"], ["main"])
    with pytest.raises(BadInput, match='has no arm "b"'):
        load(tmp_path, text, "experiments.alternatives.enabled=false").for_arm("alternatives", "b")


def test_a_preset_can_be_changed_in_part(tmp_path):
    room = load(tmp_path, CATALOG + '[rooms.den]\npreset = "living_room"\nverticals.chair.max = 3').rooms["den"]
    assert len(room.verticals) == 7
    assert room.verticals["chair"].max == 3
    assert "armchair" in room.verticals["chair"].phrases


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CATALOG + "[alternatives]\nkep = 3", r'unknown key alternatives.kep. Did you mean "keep"'),
        (CATALOG + '[events]\npath = "a"\nevnt = "view"', r'unknown key events.0.evnt. Did you mean "event"'),
        (CATALOG + '[rooms.a]\npreset = "living_room"\nverticals.chair.mx = 2', r'chair.mx. Did you mean "max"'),
        (CATALOG + '[rooms.a]\npreset = "livingroom"', 'Did you mean "living_room"'),
        (CATALOG + '[rooms.a]\npreset = "living_room"\nverticals.chair.min = 2', r"min \(2\) is above max \(1\)"),
        (CATALOG + '[rooms.a]\nseed = ["bed"]\nverticals.desk.phrases = ["desk"]', "no vertical"),
        (CATALOG + '[alternatives]\nrecipe = "best"', "alternatives.recipe: Input should be 'learned' or 'paper'"),
        (CATALOG + "[assortments]\nbasket_size = [9, 3]", "smallest, largest"),
        (CATALOG + '[shop]\ntimezone = "Mars"', "no time zone"),
        ("format = 2\n" + CATALOG, "format"),
        ('[experiments.alternatives]\narm = "main"', "choose another name"),
        ('[experiments.alternatives]\narm = "b"\nsettings.kep = 1', r'alternatives.settings.kep. Did you mean "keep"'),
        ('[experiments.assortments]\narm = "b"\nlog = {path = "x", evnt = 1}', 'Did you mean "event"'),
        ("[catalog", "TOML"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(BadInput, match=message):
        load(tmp_path, text)


def test_the_manual_is_what_make_docs_writes_and_explains_every_setting():
    assert MANUAL.read_text() == updated_manual()
    assert "| `alternatives.keep` | integer | `40` | The longest list, up to 1,000. |" in updated_manual()
