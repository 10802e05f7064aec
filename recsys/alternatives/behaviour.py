"""What the graph of links says about a pair that is not linked itself."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms

from recsys.alternatives.likeness import Features, Likeness, of_both
from recsys.alternatives.links import MAX_LINKS, Links
from recsys.matrices import largest, row_dots, rows_of, several_dots, top_products, with_values

_TWO_STEP_CANDIDATES, _TWO_STEP_REACH = 80, 100
_LENDERS, _BORROWED_LINKS, _BORROWED_CANDIDATES, _BORROWER_CANDIDATES = 15, 150, 40, 20
# The nearest lenders count most.
_SHARPNESS = {"network": 10, "words": 4}


class Behaviour:
    """Shared partners, and walks of two and three steps."""

    def __init__(self, links: Links) -> None:
        # At most MAX_LINKS a row, so that a best seller does not make two-step walks quadratic.
        self.partners = partners = largest(links.evidence, MAX_LINKS)
        partners.data = np.log1p(partners.data) / np.float32(np.log(2))
        self.degrees = links.degrees.astype(np.float32)
        self._partners_degree = normalize(partners, "l1") @ self.degrees
        per_link = 1 / np.maximum(self.degrees, 1)
        # A shared partner says more the fewer others it has.
        self._telling = with_values(partners, partners.data * per_link[partners.indices])
        self._step = with_values(
            partners, partners.data * np.sqrt(per_link[rows_of(partners)] * per_link[partners.indices])
        )
        self._two_steps = top_products(self._step, self._step, _TWO_STEP_REACH)

    def candidates(self, anchors: np.ndarray) -> sparse.csr_array:
        return top_products(self._telling[anchors], self.partners, _TWO_STEP_CANDIDATES, threaded=False)

    def features(self, a: np.ndarray, b: np.ndarray) -> Features:
        shared, telling = several_dots([self.partners, self._telling], self.partners, a, b)
        of_a, of_b = np.maximum(self.degrees[a], 1), np.maximum(self.degrees[b], 1)
        return {
            "shared_partners": shared,
            "telling_partners": telling,
            "partners_cosine": shared / np.sqrt(of_a * of_b),
            "partners_overlap": shared / np.minimum(of_a, of_b),
            "three_steps": row_dots(self._two_steps, self._step, a, b),
            "three_steps_back": row_dots(self._step, self._two_steps, a, b),
            **of_both("links", self.degrees, a, b),
            **of_both("partners_links", self._partners_degree, a, b),
        }


class Borrowed:
    """The links of the linked products that are most like a product. They are all that a new product has."""

    def __init__(self, behaviour: Behaviour, likeness: Likeness) -> None:
        self._name, self._partners = f"borrowed_by_{likeness.name}", behaviour.partners
        lenders = likeness.among("linked", behaviour.degrees > 0, _LENDERS, _LENDERS)
        self._lenders = normalize(lenders.power(_SHARPNESS[likeness.name]), "l1")
        self._itself = sparse.eye_array(lenders.shape[0], dtype=np.float32, format="csr")
        self._borrowed = top_products(self._lenders, self._partners + self._itself, _BORROWED_LINKS)
        self._lengths = np.maximum(row_norms(self._borrowed), 1e-12)
        self._partners_sum = np.maximum(self._partners.sum(axis=1), 1e-12)
        self._expected_links = self._lenders @ behaviour.degrees
        self._borrowers = largest(self._borrowed.T.tocsr(), _BORROWER_CANDIDATES)

    def candidates(self, anchors: np.ndarray) -> sparse.csr_array:
        return largest(self._borrowed[anchors], _BORROWED_CANDIDATES) + self._borrowers[anchors]

    def features(self, a: np.ndarray, b: np.ndarray) -> Features:
        borrowed = self._borrowed
        link_back, overlap, shared_back = several_dots([self._itself, borrowed, self._partners], borrowed, a, b)
        features = {
            "link": row_dots(borrowed, self._itself, a, b),
            "link_back": link_back,
            "lenders_linked": row_dots(borrowed, self._lenders, a, b),
            "cosine": overlap / (self._lengths[a] * self._lengths[b]),
            "shared": row_dots(borrowed, self._partners, a, b) / self._partners_sum[b],
            "shared_back": shared_back / self._partners_sum[a],
            **of_both("links", self._expected_links, a, b),
        }
        return {f"{self._name}_{name}": values for name, values in features.items()}
