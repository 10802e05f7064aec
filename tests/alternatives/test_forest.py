import lightgbm
import numpy as np
import pytest

from recsys.alternatives.forest import MAX_LEAVES, Forest


@pytest.mark.parametrize("min_data_in_leaf", [2, 5000], ids=["full trees", "no split"])
def test_it_scores_as_lightgbm_does_with_blanks_and_values_on_a_threshold(min_data_in_leaf):
    rng = np.random.default_rng(0)
    known = rng.normal(size=(2000, 5)).round(1).astype(np.float32)
    label = np.sin(3 * known).sum(axis=1) + known[:, 0] * known[:, 1]
    known[:, :3][rng.random((2000, 3)) < 0.2] = np.nan
    settings = {"num_leaves": MAX_LEAVES, "min_data_in_leaf": min_data_in_leaf, "verbose": -1}
    trees = lightgbm.train(settings, lightgbm.Dataset(known, label), 30)
    forest = Forest.of(trees)
    asked = rng.choice([*forest.thresholds, *np.nextafter(forest.thresholds, np.float32(9)), 0], (1500, 5))
    asked[np.abs(asked) < 1e-30] = 0  # LightGBM splits at 1e-35, and reads such values as 0
    asked = np.vstack([known, np.where(rng.random(asked.shape) < 0.2, np.nan, asked)], dtype=np.float32)
    assert forest.predict(asked) == pytest.approx(trees.predict(asked, raw_score=True), abs=1e-9)
