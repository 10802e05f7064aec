"""Training examples from the graph of co-compared products (Guo et al., section 3)."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

NEGATIVES = 3
MIN_LINKED_PRODUCTS, MIN_LINKED_SHARE = 1000, 0.05


def is_enough(linked: int, products: int) -> bool:
    """With fewer products in a pair, the network would learn too few of the catalogue's words."""
    return linked >= max(2, min(MIN_LINKED_PRODUCTS, MIN_LINKED_SHARE * products))


def pair_graph(a: np.ndarray, b: np.ndarray, sessions: np.ndarray, products: int) -> sparse.csr_array:
    """The symmetric matrix of how many sessions each two products shared."""
    half = sparse.coo_array((sessions.astype(np.float32), (a, b)), shape=(products, products))
    graph = (half + half.T).tocsr()
    graph.eliminate_zeros()
    return graph


class Sampler:
    """Draws one positive from the anchor's connected component, and three negatives from other components.

    The paper needs two components or more. With one, a positive is a direct partner, and a negative is any product.
    """

    def __init__(self, graph: sparse.csr_array, has_text: np.ndarray) -> None:
        keep = sparse.diags_array(has_text.astype(np.float32))
        self._graph = (keep @ graph @ keep).tocsr()
        self._graph.eliminate_zeros()
        self._with_text = np.flatnonzero(has_text)
        self.anchors = np.flatnonzero(np.diff(self._graph.indptr))

        labels = connected_components(self._graph, directed=False)[1][self.anchors]
        _, component, self.component_sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self._members = self.anchors[np.argsort(component, kind="stable")]
        self._starts = np.cumsum(self.component_sizes) - self.component_sizes
        self._component = np.full(len(has_text), -1)
        self._component[self.anchors] = component
        self._position = np.full(len(has_text), -1)
        self._position[self._members] = np.arange(len(self._members))

    @property
    def follows_paper(self) -> bool:
        return len(self.component_sizes) > 1

    @property
    def products(self) -> np.ndarray:
        """Every product that a draw can hold."""
        return self.anchors if self.follows_paper else self._with_text

    def draw(self, anchors: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """For each anchor, a row of products (the anchor, a positive, the negatives) and the partners' labels."""
        labels = np.zeros((len(anchors), 1 + NEGATIVES), np.float32)
        labels[:, 0] = 1
        if self.follows_paper:
            positives, negatives = self._by_component(anchors, rng)
        else:
            edges = rng.integers(self._graph.indptr[anchors], self._graph.indptr[anchors + 1])
            positives = self._graph.indices[edges]
            negatives = rng.choice(self._with_text, (len(anchors), NEGATIVES))
            is_partner = self._graph[np.repeat(anchors, NEGATIVES), negatives.ravel()].reshape(-1, NEGATIVES) > 0
            labels[:, 1:] = is_partner | (negatives == anchors[:, None])
        return np.column_stack([anchors, positives, negatives]), labels

    def _by_component(self, anchors: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        own = self._component[anchors]
        start, size = self._starts[own], self.component_sizes[own]
        # A step of 1 to n-1 round a circle of n reaches every place but the one it starts from.
        positives = self._members[start + (self._position[anchors] - start + rng.integers(1, size)) % size]
        components = len(self.component_sizes)
        others = (own[:, None] + rng.integers(1, components, (len(anchors), NEGATIVES))) % components
        return positives, self._members[self._starts[others] + rng.integers(self.component_sizes[others])]
