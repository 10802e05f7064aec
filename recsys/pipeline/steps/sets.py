"""The step that builds the stored assortments from the bundle."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np

from recsys.assortments.bundle import Bundle
from recsys.assortments.compatibility import Compatibility
from recsys.assortments.composer import Composer, optimiser_for
from recsys.assortments.distance import Distance
from recsys.assortments.neighbourhoods import SEEDS_PER_GROUP, WHOLE_CATALOGUE, Neighbourhoods
from recsys.assortments.pages import fill_page
from recsys.assortments.seeds import Seed, paper_seeds, single_seeds
from recsys.errors import BadInput
from recsys.money import to_units
from recsys.pipeline.steps.baskets import load_partners
from recsys.pipeline.steps.catalog import load_product_counts
from recsys.pipeline.steps.patching import begin_patch
from recsys.pipeline.steps.stored_sets import (
    SetRow,
    Sets,
    as_batches,
    carried_over,
    load_departed,
    load_sets,
    write_departed,
    write_sets,
)
from recsys.pipeline.task import Outcome, Task
from recsys.progress import Progress, log
from recsys.workers import in_processes


def assemble(task: Task) -> Outcome:
    facts, is_large = task.inputs["bundle"].facts, task.inputs["baskets"].facts["is_large"]
    weights_of, built, departed = facts.get("weights_of", task.inputs["bundle"].id), [], set[str]()
    for variant in facts["variants"]:
        bundle = Bundle.load(task.inputs["bundle"].path / variant).without(task.config.rules.blocked)
        composer = Composer(bundle, optimiser_for(bundle.scorer, in_bulk=True))
        seeds, carried = _seeds(task, variant, composer), iter(())
        patch = (
            begin_patch(task, bundle.kinds.add_prefix("kind:").join(bundle.products[["id", "title"]]))
            if is_large
            else None
        )
        patch = patch if patch and patch.earlier.facts["weights_of"] == weights_of else None
        if patch:
            is_kept, is_served = _still_good(load_sets(patch.earlier, variant), patch.moved, bundle)
            seeds = [seed for seed in seeds if not is_served[seed.products[0]]]
            carried = carried_over(patch.earlier, variant, is_kept, patch.moved)
            departed = {*patch.departed, *load_departed(patch.earlier)}.difference(bundle.ids)
        batches = chain(as_batches(_rows(task, variant, composer, seeds)), carried)
        built.append(f"{write_sets(task.output, variant, batches):,} {variant}")
    write_departed(task.output, departed)
    patching = {"can_be_patched": is_large, "is_patched": bool(patch), "weights_of": weights_of}
    return Outcome(
        f"{' and '.join(built)} assortments",
        {"variants": facts["variants"], "products": len(bundle.products), **patching},
    )


def _still_good(earlier: Sets, moved: np.ndarray, bundle: Bundle) -> tuple[np.ndarray, np.ndarray]:
    """Which sets to keep, and which of today's products those serve. Readers put spares in for a few lost pieces."""
    is_lost = ~np.append(bundle.products.is_candidate, False)[moved]
    seed = earlier.seed.indices
    is_stale = is_lost.copy()
    is_stale[seed[earlier.members @ is_lost + earlier.dropped > bundle.spares]] = True
    is_served = np.zeros(len(bundle.products), bool)
    is_served[moved[seed[~is_stale[seed]]]] = True
    return ~is_stale[seed], is_served


def _seeds(task: Task, variant: str, composer: Composer) -> list[Seed]:
    distance, baskets, limit = composer.bundle.scorer, task.inputs["baskets"], task.config.assortments.max_seeds
    if not isinstance(distance, Distance):
        return single_seeds(composer)
    seeds = paper_seeds(composer, distance, load_partners(baskets), load_product_counts(baskets, "sales"), limit)
    if limit in Counter(seed.room for seed in seeds).values():
        log(f"{variant}: stopped at assortments.max_seeds = {limit:,}; `recsys compose` serves the other products")
    if reasons := Counter(seed.reason for seed in seeds if seed.reason):
        log(f"{variant} seed pairs: " + ", ".join(f"{count:,} {reason}" for reason, count in reasons.items()))
    return seeds


class _Built(NamedTuple):
    """`unmet` counts the seeds that have no room at each tier."""

    rows: list[SetRow]
    refusals: list[str]
    unmet: Counter[Decimal]


def _build(task: Task, composer: Composer, seeds: list[Seed], products: np.ndarray) -> _Built:
    """The composer's bundle holds these `products` of the catalogue."""
    settings, built = task.config.assortments, _Built([], [], Counter())
    own_tiers = {name: room.budgets for name, room in task.config.rooms.items() if room.budgets is not None}
    briefs = composer.briefs([products.searchsorted(seed.products).tolist() for seed in seeds])
    for seed, brief in zip(seeds, briefs, strict=True):
        tiers = {to_units(tier): tier for tier in own_tiers.get(seed.room or "", settings.budgets)}
        try:
            page = fill_page(composer, brief, seed.room, settings.keep, list(tiers))
        except BadInput as refusal:  # such as a required vertical with no photo, in the visual variant
            built.refusals.append(str(refusal))
            continue
        built.unmet.update(tier for units, tier in tiers.items() if all(draft.budget != units for draft in page))
        for rank, draft in enumerate(page):
            record = msgspec.json.encode(composer.finish(draft, seed.reason))
            built.rows.append(SetRow(seed.owners, seed.products, products[draft.products].tolist(), rank, record))
    return built


def _in_groups(task: Task, composer: Composer, seeds: list[Seed]) -> Iterator[tuple[int, _Built]]:
    """With the number of seeds in each."""
    bundle, near = composer.bundle, None
    groups = np.array_split(np.arange(len(seeds)), 1 + len(seeds) // SEEDS_PER_GROUP)
    if (
        isinstance(bundle.scorer, Compatibility)
        and len(bundle.products) > WHOLE_CATALOGUE
        and len(seeds) > SEEDS_PER_GROUP
    ):
        near = Neighbourhoods(bundle, bundle.scorer)
        groups = near.groups(np.array([seed.products[0] for seed in seeds]))

    def build(number: int) -> _Built:
        own = [seeds[position] for position in groups[number]]
        if near is None:
            return _build(task, composer, own, np.arange(len(bundle.products)))
        products = near.around([seed.products[0] for seed in own])
        return _build(task, Composer(near.part(products), optimiser_for(bundle.scorer, in_bulk=True)), own, products)

    return zip(map(len, groups), in_processes(build, len(groups)), strict=True)


def _rows(task: Task, variant: str, composer: Composer, seeds: list[Seed]) -> Iterator[SetRow]:
    refusals, unmet = [], Counter[Decimal]()
    with Progress(f"{variant} seeds", len(seeds)) as progress:
        for count, built in _in_groups(task, composer, seeds):
            yield from built.rows
            refusals += built.refusals
            unmet += built.unmet
            progress.advance(count)
    if refusals:
        log(f"{variant}: {len(refusals):,} seeds have no assortment: {refusals[0]}")
    if unmet:
        counts = ", ".join(f"{count:,} at {tier:f}" for tier, count in sorted(unmet.items()))
        log(f"{variant}: seeds that have no price, or leave too little of a budget: {counts}")
