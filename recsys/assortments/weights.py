"""Learns how much each signal counts, by telling a basket's own piece from other shoppers' pieces of its type."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from recsys.assortments import traits as content
from recsys.assortments.company import KNOWN_ROOMS, SHOPPERS, company
from recsys.assortments.compatibility import Compatibility, Signal
from recsys.assortments.gatherings import BOUGHT, CLICKED, Gatherings
from recsys.assortments.traits import UNKNOWN_TYPE, Traits
from recsys.matrices import row_dots, vector_dots

# Each weight with no evidence, and how far from it a shop's own is likely to be.
PRIOR = {
    content.NAMES: (8.0, 4.0),
    content.ATTRIBUTES: (3.0, 2.0),
    content.DESCRIPTIONS: (3.0, 3.0),
    content.LOOKS: (3.0, 2.0),
    content.COLOURS: (3.0, 1.5),
    content.TOPICS: (0.5, 1.0),
    content.PRICES: (0.5, 1.0),
    BOUGHT: (3.0, 3.0),
    CLICKED: (1.5, 3.0),
    KNOWN_ROOMS: (0.0, 4.0),
    SHOPPERS: (0.0, 4.0),
}
RIVALS = 8
# From baskets and again from visits. So few weights need no more.
MAX_CASES = 10_000
# A visit is weaker evidence than a purchase.
VISIT_WEIGHT = 0.25
# The cases of a few baskets share their pieces and rivals, so they count for less.
FEW_CASES = 100
# The prior keeps a third of its say where the fit is this far above chance.
TELLING_AUC = 0.05
_SAMPLE = 1024


class Cases(NamedTuple):
    """Row i of `rests` averages the rest of a room. The first of `candidates[i]` was in that room, the others not."""

    rests: sparse.csr_array
    candidates: np.ndarray


class Learned(NamedTuple):
    """`auc` is on the cases, each scored from other shoppers' behaviour; None if they are few."""

    scorer: Compatibility
    weights: dict[str, float]
    cases: int
    auc: float | None
    losses: list[float]


def draw_cases(members: sparse.csr_array, types: np.ndarray, rng: np.random.Generator) -> Cases:
    """Rivals are drawn as often as they were chosen, so that being popular wins nothing."""
    pieces = members.tocoo()
    by_type = pieces.col[np.argsort(types[pieces.col], kind="stable")]
    drawn = rng.permutation(pieces.nnz)[:MAX_CASES]
    room, piece = pieces.row[drawn], pieces.col[drawn]
    start, stop = (np.searchsorted(types[by_type], types[piece], side)[:, None] for side in ("left", "right"))
    rivals = by_type[rng.integers(start, stop, (len(piece), RIVALS))]

    rests = members[room].tocoo()
    own_type = types[piece[rests.row]]
    rests.data *= np.where(own_type == UNKNOWN_TYPE, rests.col != piece[rests.row], types[rests.col] != own_type)
    sizes = rests.sum(axis=1)
    # A rival that is in the room is none. The piece stands in for it, and such ties are not counted.
    is_member = members[np.repeat(room, RIVALS), rivals.ravel()].reshape(rivals.shape) > 0 if len(room) else False
    candidates = np.column_stack([piece, np.where(is_member, piece[:, None], rivals)])
    is_usable = (sizes > 0) & (candidates != piece[:, None]).any(axis=1)
    means = sparse.csr_array(sparse.diags_array(1 / np.maximum(sizes, 1)) @ rests, dtype=np.float32)
    return Cases(means[is_usable], candidates[is_usable])


def margins(cases: Cases, signals: Mapping[str, Signal]) -> np.ndarray:
    """A row for each piece and rival, with how far each signal puts the piece ahead."""
    rests = cases.rests.tocoo()
    rest, candidate = np.repeat(rests.col, 1 + RIVALS), cases.candidates[rests.row].ravel()
    averaging = sparse.csr_array((rests.data, (rests.row, np.arange(rests.nnz))), (rests.shape[0], rests.nnz))
    columns = []
    for signal in signals.values():
        dots = (
            row_dots(signal, signal, rest, candidate)
            if sparse.issparse(signal)
            else vector_dots(signal, rest, candidate)
        )
        means = averaging @ dots.reshape(-1, 1 + RIVALS)
        columns.append((means[:, :1] - means[:, 1:])[cases.candidates[:, 1:] != cases.candidates[:, :1]])
    return np.column_stack(columns)


def _fit(
    ahead: np.ndarray, evidence: np.ndarray, prior: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, list[float]]:
    """Logistic regression, drawn towards the prior. So the prior fades as cases come, and with none it stands.

    Returns the weights, and the loss for each case on the way there.
    """

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        lead, departure = ahead @ weights, (weights - prior) / spread
        value = evidence @ np.logaddexp(0, -lead) + departure @ departure / 2
        return value, departure / spread - ahead.T @ (evidence * expit(-lead))

    path = [prior]
    best = minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(prior), callback=path.append).x
    return best, [float(loss(weights)[0] / evidence.sum()) for weights in path if evidence.sum()]


def learn(traits: Traits, baskets: Gatherings, visits: Gatherings, seed: int) -> Learned:
    """A fold's cases are scored from the other folds' behaviour. Otherwise each basket would predict itself."""
    rng, others = np.random.default_rng(seed), dict[str, Signal]()
    signals = traits.signals | company(baskets, visits, traits)
    ahead, evidence, cases = [np.empty((0, len(signals)))], [np.empty(0)], 0
    for fold in np.union1d(baskets.folds, visits.folds):
        others = company(baskets.where(baskets.folds != fold), visits.where(visits.folds != fold), traits)
        for gatherings, weight in ((baskets, 1), (visits, VISIT_WEIGHT)):
            drawn = draw_cases(gatherings.members[gatherings.folds == fold], traits.types, rng)
            ahead.append(margins(drawn, traits.signals | others))
            evidence.append(np.full(len(ahead[-1]), weight / RIVALS))
            cases += len(drawn.candidates)
        if cases >= MAX_CASES:
            break
    all_ahead, all_evidence = np.vstack(ahead), np.concatenate(evidence)
    prior, spread = np.array([PRIOR[name] for name in signals]).T
    fitted, losses = _fit(all_ahead, all_evidence * cases / (cases + FEW_CASES), prior, spread)
    auc = float(np.average((np.sign(all_ahead @ fitted) + 1) / 2, weights=all_evidence)) if cases else 0.5
    # Where nothing predicts what shoppers did, the fit is only noise near 0.
    fitted += (prior - fitted) * np.exp(-max(auc - 0.5, 0) / TELLING_AUC)

    others.clear()
    weights = {name: weight for name, weight in zip(signals, fitted.tolist(), strict=True) if abs(signals[name]).sum()}
    return Learned(_scorer(signals, weights, rng), weights, cases, auc if cases >= FEW_CASES else None, losses)


def weigh(
    traits: Traits, baskets: Gatherings, visits: Gatherings, weights: Mapping[str, float], seed: int
) -> Compatibility:
    """With weights that were learned before."""
    return _scorer(traits.signals | company(baskets, visits, traits), weights, np.random.default_rng(seed))


def _scorer(signals: Mapping[str, Signal], weights: Mapping[str, float], rng: np.random.Generator) -> Compatibility:
    products = signals[BOUGHT].shape[0]
    scorer = Compatibility.combine({name: signals[name] for name in weights}, weights, products)
    return scorer.standardised(rng.permutation(products)[:_SAMPLE])
