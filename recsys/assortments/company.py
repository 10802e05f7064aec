"""What shoppers' baskets and visits say about what goes together."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from recsys.assortments.compatibility import Signal
from recsys.assortments.gatherings import BOUGHT, CLICKED, Gatherings
from recsys.assortments.traits import UNKNOWN_TYPE, Traits, beyond_type
from recsys.matrices import largest

KNOWN_ROOMS = "like what shoppers put together"
SHOPPERS = "chosen by the same shoppers"
PARTNERS_KEPT = 32
TASTE_DIMENSIONS, MAX_TASTES = 32, 200_000
ROOM_DIMENSIONS, MAX_KNOWN_ROOMS = 128, 20_000


def partners(members: sparse.csr_array, types: np.ndarray) -> sparse.csr_array:
    """A column for each pair of different types that was seen together, held by its two products alone.

    The count is divided by how often each was seen, so that a best-seller does not go with everything.
    """
    counts = (members.T @ members).tocoo()
    seen = np.sqrt(members.sum(axis=0) + 1)
    across = (counts.row != counts.col) & (
        (types[counts.row] != types[counts.col]) | (types[counts.row] == UNKNOWN_TYPE)
    )
    a, b = counts.row[across], counts.col[across]
    strongest = largest(
        sparse.csr_array((counts.data[across] / (seen[a] * seen[b]), (a, b)), counts.shape), PARTNERS_KEPT
    )
    pairs = sparse.triu(strongest.maximum(strongest.T)).tocoo()
    # The pair's score is the root of that share, so that a first sighting counts most. Each side holds its root.
    values, columns = np.tile(pairs.data**0.25, 2), np.tile(np.arange(pairs.nnz), 2)
    return sparse.csr_array((values, (np.concatenate([pairs.row, pairs.col]), columns)), (len(types), pairs.nnz))


def known_rooms(members: sparse.csr_array, traits: Traits) -> np.ndarray:
    """Vectors that are close when two products resemble pieces of the same baskets. A new product has one too.

    They are coordinates on the main axes of the baskets' summed content: the paper's M, over words and looks.
    """
    if members.shape[0] < 2:
        return np.zeros((len(traits.types), 0), np.float32)
    rooms = normalize(members[:MAX_KNOWN_ROOMS] @ traits.identity)
    used = np.unique(rooms.indices)
    _, strengths, axes = randomized_svd(rooms[:, used], min(ROOM_DIMENSIONS, *rooms.shape), n_iter=2, random_state=0)
    vectors = traits.identity[:, used] @ (axes.T * np.sqrt(strengths))
    return beyond_type(vectors, np.zeros_like(traits.types))


def tastes(members: sparse.csr_array) -> np.ndarray:
    """Vectors that are close when two products keep the same company, whatever their content."""
    members = members[:MAX_TASTES]
    if members.shape[0] < 2:
        return np.zeros((members.shape[1], 0), np.float32)
    seen = members.sum(axis=0)
    evened = normalize(members) @ sparse.diags_array(1 / np.sqrt(seen + 2))
    _, strengths, axes = randomized_svd(evened, min(TASTE_DIMENSIONS, *members.shape), n_iter=4, random_state=0)
    # The cube lets real tastes stand out from the many weak axes of chance. Popularity is no taste.
    vectors, popularity = axes.T * strengths**3, np.sqrt(seen / seen.sum())
    vectors -= np.outer(popularity, popularity @ vectors)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / (lengths + lengths[seen > 0].mean() / 2 + 1e-6)).astype(np.float32)


def company(baskets: Gatherings, visits: Gatherings, traits: Traits) -> dict[str, Signal]:
    both = sparse.vstack([baskets.members, visits.members], format="csr")
    return {
        BOUGHT: partners(baskets.members, traits.types),
        CLICKED: partners(visits.members, traits.types),
        KNOWN_ROOMS: known_rooms(both, traits),
        SHOPPERS: tastes(both),
    }
