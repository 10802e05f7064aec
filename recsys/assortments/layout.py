"""What a set still needs, once its seed is known: the form in which the optimisers get their problem."""

from dataclasses import dataclass

from recsys.assortments.distance import Pool


@dataclass(frozen=True)
class Slot:
    """Choose from `min` to `max` products of the pool, beyond any in the seed. No two slots share a product."""

    name: str
    pool: Pool
    min: int
    max: int


Layout = list[Slot]
