"""What the graph of links says about a pair that is not linked itself."""

import numpy as np
from scipy import sparse

from recsys.alternatives.likeness import Features, Vectors, Words, of_both, unit_rows
from recsys.alternatives.links import MAX_LINKS, Links
from recsys.matrices import largest, row_dots, top_products, values_at

_TWO_STEP_CANDIDATES, _TWO_STEP_REACH = 80, 100
_LENDERS, _BORROWED_LINKS, _BORROWED_CANDIDATES, _BORROWER_CANDIDATES = 15, 150, 40, 20
# The nearest lenders count most.
_SHARPNESS = {"network": 10, "words": 4}


def _partners(links: Links) -> sparse.csr_array:
    """At most MAX_LINKS a row, so that a best seller does not make two-step walks quadratic."""
    partners = largest(links.evidence, MAX_LINKS)
    partners.data = np.log1p(partners.data) / np.float32(np.log(2))
    return partners


class Behaviour:
    """Shared partners, and walks of two and three steps."""

    def __init__(self, links: Links) -> None:
        self._partners = partners = _partners(links)
        self._degrees = links.degrees.astype(np.float32)
        per_link = sparse.diags_array(1 / np.maximum(self._degrees, 1))
        self._partners_degree = unit_rows(partners, "l1") @ self._degrees
        # A shared partner says more the fewer others it has.
        self._telling = sparse.csr_array(partners @ per_link)
        self._step = sparse.csr_array(per_link.sqrt() @ partners @ per_link.sqrt())
        self._two_steps = top_products(self._step, self._step, _TWO_STEP_REACH)
        self.candidates = top_products(self._telling, partners, _TWO_STEP_CANDIDATES)

    def features(self, a: np.ndarray, b: np.ndarray) -> Features:
        shared, degrees = row_dots(self._partners, self._partners, a, b), np.maximum(self._degrees, 1)
        return {
            "shared_partners": shared,
            "telling_partners": row_dots(self._telling, self._partners, a, b),
            "partners_cosine": shared / np.sqrt(degrees[a] * degrees[b]),
            "partners_overlap": shared / np.minimum(degrees[a], degrees[b]),
            "three_steps": row_dots(self._two_steps, self._step, a, b),
            "three_steps_back": row_dots(self._step, self._two_steps, a, b),
            **of_both("links", self._degrees, a, b),
            **of_both("partners_links", self._partners_degree, a, b),
        }


class Borrowed:
    """The links of the linked products that are most like a product. They are all that a new product has."""

    def __init__(self, links: Links, likeness: Vectors | Words) -> None:
        self._name, partners = f"borrowed_by_{likeness.name}", _partners(links)
        self._lenders = unit_rows(likeness.nearest(links.degrees > 0, _LENDERS).power(_SHARPNESS[likeness.name]), "l1")
        with_themselves = partners + sparse.eye_array(partners.shape[0], dtype=np.float32)
        self._borrowed = top_products(self._lenders, with_themselves, _BORROWED_LINKS)
        self._unit, self._own = unit_rows(self._borrowed), unit_rows(partners, "l1")
        self._expected_links = self._lenders @ links.degrees.astype(np.float32)
        borrowers = largest(self._borrowed.T.tocsr(), _BORROWER_CANDIDATES)
        self.candidates = largest(self._borrowed, _BORROWED_CANDIDATES) + borrowers

    def features(self, a: np.ndarray, b: np.ndarray) -> Features:
        features = {
            "link": values_at(self._borrowed, a, b),
            "link_back": values_at(self._borrowed, b, a),
            "lenders_linked": row_dots(self._borrowed, self._lenders, a, b),
            "cosine": row_dots(self._unit, self._unit, a, b),
            "shared": row_dots(self._borrowed, self._own, a, b),
            "shared_back": row_dots(self._own, self._borrowed, a, b),
            **of_both("links", self._expected_links, a, b),
        }
        return {f"{self._name}_{name}": values for name, values in features.items()}
