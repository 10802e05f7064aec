"""Boosted trees that give the chance that shoppers will link two products. They learn on links hidden from them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import lightgbm
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from recsys.alternatives.candidates import Pairs, candidate_pairs, content_scores
from recsys.alternatives.forest import MAX_LEAVES, Forest
from recsys.alternatives.likeness import Signal
from recsys.alternatives.links import HIDDEN_LINKS, Links
from recsys.matrices import values_at

MAX_ANCHORS = 20_000
VALIDATION_SHARE = 0.15
# The default cut-off gives up this share of the right answers among the first ten.
RECALL_GIVEN_UP, SHOWN = 0.05, 10
# Where every hidden link is easy to find, that rule would drop fair alternatives, and links themselves.
HIGHEST_CUT_OFF = 0.3
# A few links in one corner of a catalogue mislead about the rest, and validation in that corner cannot show it.
# So the trees count in full only from this share of linked products, or from this many links.
_TRUSTED_SHARE, _TRUSTED_LINKS = 0.6, 20_000
_NEGATIVES_KEPT = 0.25
_LEAST_LINKS = 20
_TREES = {
    "objective": "binary",
    "learning_rate": 0.05,
    "num_leaves": MAX_LEAVES - 1,
    "min_data_in_leaf": 50,
    "feature_fraction": 0.3,
    "lambda_l2": 10,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
_MODEL, _NUMBERS = "trees.txt", "calibration.json"


class CutOffs(NamedTuple):
    """For anchors with links and without. All of the latter's links are still to come, so its chances run higher."""

    linked: float
    unlinked: float


class Line(NamedTuple):
    """Turns a score into log odds (Platt scaling)."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, scores: np.ndarray, examples: pd.DataFrame) -> Self:
        fitted = LogisticRegression().fit(scores[:, None], examples.label, examples.weight)
        # The order must stay the scores', whatever a handful of examples says.
        return cls(max(fitted.coef_.item(), 0.1), fitted.intercept_.item())

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * scores + self.intercept


@dataclass
class Ranker:
    """The trees correct a `prior` from content, so that few links give a small correction and not a poor model."""

    prior: Line
    trees: lightgbm.Booster
    trust: float
    calibration: Line
    cut_offs: CutOffs
    validation_losses: Sequence[float] = ()

    def __post_init__(self) -> None:
        self._forest, self._names = Forest.of(self.trees), self.trees.feature_name()

    def log_odds(self, features: pd.DataFrame) -> np.ndarray:
        """A signal that the trees learned with and that is now absent, such as photos, counts as missing."""
        known = features.reindex(columns=self._names).to_numpy(np.float32)
        correction = self._forest.predict(known)
        return self.calibration(self.prior(_likeness(features)) + self.trust * correction)

    def chances(self, features: pd.DataFrame) -> np.ndarray:
        return expit(self.log_odds(features))

    def save(self, folder: Path) -> None:
        self.trees.save_model(folder / _MODEL)
        (folder / _NUMBERS).write_text(json.dumps([self.prior, self.trust, self.calibration, self.cut_offs]))

    @classmethod
    def load(cls, folder: Path) -> Self:
        prior, trust, calibration, cut_offs = json.loads((folder / _NUMBERS).read_text())
        return cls(
            Line(*prior), lightgbm.Booster(model_file=folder / _MODEL), trust, Line(*calibration), CutOffs(*cut_offs)
        )


def train(sources: Sequence[Signal], links: Links, max_trees: int, seed: int) -> Ranker | None:
    """`sources` must have seen only `links.thinned(seed)`. None means that they found too few hidden links."""
    anchors = np.random.default_rng(seed).permutation(np.flatnonzero(links.degrees))[:MAX_ANCHORS]
    validation_anchors, training_anchors = np.split(anchors, [max(1, int(VALIDATION_SHARE * len(anchors)))])
    training = _examples(sources, links, training_anchors, _NEGATIVES_KEPT, seed)
    validation = _examples(sources, links, validation_anchors, 1, seed)
    if any(part.empty or part.label.sum() < _LEAST_LINKS or part.label.all() for part in (training, validation)):
        return None
    prior = Line.fit(_likeness(training), training)

    def dataset(examples: pd.DataFrame) -> lightgbm.Dataset:
        features = examples.drop(columns=["anchor", "is_linked", "label", "weight"])
        return lightgbm.Dataset(features, examples.label, weight=examples.weight, init_score=prior(_likeness(features)))

    history: dict[str, Any] = {}
    trees = lightgbm.train(
        _TREES | {"seed": seed},
        dataset(training),
        max_trees,
        valid_sets=[dataset(validation)],
        callbacks=[lightgbm.early_stopping(30, verbose=False), lightgbm.record_evaluation(history)],
    )
    trust = min(1, max(np.mean(links.degrees > 0).item() / _TRUSTED_SHARE, links.evidence.nnz / 2 / _TRUSTED_LINKS))
    raw = Ranker(prior, trees, trust, Line(1, 0), CutOffs(0, 0)).log_odds(validation)
    calibration = Line.fit(raw, validation)
    cut_offs = _cut_offs(validation.assign(chance=expit(calibration(raw))))
    return Ranker(prior, trees, trust, calibration, cut_offs, history["valid_0"]["binary_logloss"])


def _likeness(features: pd.DataFrame) -> np.ndarray:
    return np.log(content_scores(features) + 0.05)


def _examples(
    sources: Sequence[Signal], links: Links, anchors: np.ndarray, negatives_kept: float, seed: int
) -> pd.DataFrame:
    visible, is_hidden = links.thinned(seed)

    def labelled(pairs: Pairs) -> pd.DataFrame:
        rng = np.random.default_rng([seed, pairs.a[0]])  # its own, since threads come in any order
        label = values_at(links.evidence, pairs.a, pairs.b) > 0
        # An established product gains links with a newcomer no faster than with any other, and not all at once.
        is_newcomers = label & is_hidden[pairs.b] & ~is_hidden[pairs.a]
        weight = np.select([is_newcomers, label], [HIDDEN_LINKS, 1], 1 / negatives_kept).astype(np.float32)
        # Whether a newcomer would be linked with a product that nobody has met is unknown.
        is_known = ~is_hidden[pairs.a] | (links.degrees[pairs.b] > 0)
        is_used = is_known & (pairs.evidence == 0) & (label | (rng.random(len(label)) < negatives_kept))
        is_linked = visible.degrees[pairs.a] > 0
        return pairs.features.assign(anchor=pairs.a, is_linked=is_linked, label=label, weight=weight)[is_used]

    everything = np.ones(len(is_hidden), bool)
    return pd.concat([*candidate_pairs(sources, visible, anchors, everything, labelled)] or [pd.DataFrame()])


def _cut_offs(validation: pd.DataFrame) -> CutOffs:
    shown = validation.sort_values("chance", ascending=False).groupby("anchor").head(SHOWN)
    right = shown[shown.label]

    def cut_off(own: pd.DataFrame) -> float:
        judged = own if len(own) >= _LEAST_LINKS else right
        if judged.empty:
            return 0.0
        least = np.quantile(judged.chance, RECALL_GIVEN_UP, weights=judged.weight, method="inverted_cdf")
        return min(float(least), HIGHEST_CUT_OFF)

    return CutOffs(cut_off(right[right.is_linked]), cut_off(right[~right.is_linked]))
