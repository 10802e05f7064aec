"""Training that is cut off and goes on ends with the very weights of training that was not."""

import numpy as np
import pandas as pd
import pytest

from recsys.alternatives import contrastive, network
from recsys.alternatives.checkpoints import Checkpoints
from recsys.alternatives.links import Links
from recsys.alternatives.sampling import Sampler
from recsys.config.alternatives import Alternatives
from recsys.money import NO_PRICE

CATALOG = pd.DataFrame({"title": [f"a{n // 2} b{n % 5}" for n in range(40)], "price": NO_PRICE}).assign(
    description="", category="", brand=""
)
LINKS = Links.of(
    pd.DataFrame({"a": range(0, 40, 2), "b": range(1, 40, 2), "compared": 1, "viewed": 0, "switched": 0, "bought": 0}),
    CATALOG,
)
SETTINGS = Alternatives(
    learned={"max_steps": 10, "dimensions": 8},
    network={"lstm_units": 4, "max_steps": 20, "steps_per_check": 2, "patience": 99},
)


def learned(checkpoints):
    training = contrastive.train(CATALOG, LINKS, LINKS.evidence, SETTINGS, 1, checkpoints)
    return [training.vectors, training.thinned_vectors, training.losses]


def paper(checkpoints):
    texts = tuple(np.random.default_rng(0).integers(1, 20, (2, 40, 3), dtype=np.int32))
    training = network.train(texts, 20, Sampler(LINKS.evidence, np.ones(40, bool)), SETTINGS.network, 1, checkpoints)
    return [*training.encoder.get_weights(), training.validation_losses]


@pytest.mark.parametrize("train", [learned, paper])
def test_it_goes_on_exactly(train):
    written, later = [], []
    whole = train(Checkpoints(b"damaged", written.append, 0))
    for expected, found in zip(whole, train(Checkpoints(written[-2], later.append, 0)), strict=True):
        assert np.allclose(found, expected, atol=1e-6)
    assert (len(written), len(later)) == (10, 1)
