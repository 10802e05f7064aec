"""No event of the test window reaches the model that is evaluated."""

import json
from random import Random

import numpy as np
import pytest

from tests.shops import Shop

PRODUCTS = "id,title\n" + "".join(f"{n},kind{n // 10} tint{n % 7}\n" for n in range(200))
CONFIG = """
catalog.path = "products.csv"
events.path = "events"
alternatives.learned = {max_steps = 30, batch = 32}
"""


def sessions(day, pairs, acts):
    rows = (
        f"2024-03-{day}T12:00:0{second}Z,u{day}-{number},{pair[side]},{event}\n"
        for number, pair in enumerate(pairs)
        for second, (side, event) in enumerate(acts)
    )
    return "timestamp,user_id,item_id,event\n" + "".join(rows)


@pytest.mark.usefixtures("warm_jvm")
def test_whatever_happens_in_the_window_the_evaluated_model_is_the_same_and_cannot_know_it(tmp_path):
    rng, compare = Random(0), [(0, "compare"), (1, "compare")]
    in_kind = [[10 * kind + n for n in rng.sample(range(10), 2)] for kind in range(20) for _ in range(40)]
    shop = Shop(tmp_path).write(
        {"products.csv": PRODUCTS, "recsys.toml": CONFIG, "events/earlier.csv": sessions("17", in_kind, compare)}
    )

    def step(name):
        result = shop.run("step", "alternatives", name, "--date", "2024-04-01").stdout.strip()
        return tmp_path / ".recsys/artefacts/shop" / result

    shop.write({"events/window.csv": sessions("31", in_kind[:50], compare)})
    usual = step("held_out")

    # From the window's first day, shoppers pair each product with one that nothing earlier points to.
    secret = [(n, (n + 103) % 200) for n in range(200)] * 3
    every_signal = [(0, "view"), (1, "view"), *compare, (1, "purchase")]
    shop.write({"events/first.csv": sessions("18", secret, every_signal)})
    changed = step("held_out")
    assert changed != usual
    for name in ("vectors.npy", "thinned.npy"):
        assert np.array_equal(np.load(usual / name), np.load(changed / name))

    manifest = json.loads((step("backtest") / "manifest.json").read_text())
    assert manifest["facts"]["cases"] == 600
    assert max(method["recall@10"] for method in manifest["facts"]["raw"].values()) < 0.05
    assert manifest["facts"]["raw"]["learned"]["coverage"] > 0.9
