"""The step that learns what goes together, by either recipe, and packs the serving bundle."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from recsys.assortments import traits, weights
from recsys.assortments.bundle import PRODUCT_COLUMNS, Bundle, load_crowding
from recsys.assortments.category_layouts import categories_bought_together
from recsys.assortments.crowding import spread_out
from recsys.assortments.distance import Distance, basket_covariance, to_points
from recsys.assortments.problem import Scorer
from recsys.assortments.styles import Styles, style_words
from recsys.assortments.traits import Traits
from recsys.assortments.verticals import first_kinds, number_types
from recsys.config.rooms import Room
from recsys.evaluation.assortments import aligned_products
from recsys.ingest.catalog_table import first_photos, variant_groups
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.steps.baskets import load_gatherings
from recsys.pipeline.steps.catalog import load_descriptions
from recsys.pipeline.steps.patching import Patch, begin_patch
from recsys.pipeline.steps.photos import load_looks
from recsys.pipeline.steps.topics import load_mixtures
from recsys.pipeline.steps.verticals import load_kinds
from recsys.pipeline.task import Outcome, Task
from recsys.progress import log


class BundleInputs:
    """The step's inputs, and what both recipes make of them."""

    def __init__(self, inputs: Mapping[str, Artefact], rooms: Mapping[str, Room]) -> None:
        self._inputs = inputs
        self.catalog, self.kinds = (
            load_descriptions(inputs["catalog"], "images", "variant_ids"),
            load_kinds(inputs["verticals"]),
        )
        self.baskets, self.visits = (load_gatherings(inputs["baskets"], name) for name in ("baskets", "visits"))
        self.groups = variant_groups(self.catalog.group_id)
        self.looks, self.colours = load_looks(inputs["visual_words"])

        kind = first_kinds(self.kinds)
        self.types = number_types(kind, self.catalog.category)
        phrases = (
            phrases for room in rooms.values() for name in room.verticals for phrases in room.kinds(name).values()
        )
        self.texts = traits.read_texts(self.catalog, kind.tolist(), chain.from_iterable(phrases))

    def mixtures(self, variant: str) -> tuple[np.ndarray, np.ndarray]:
        return load_mixtures(self._inputs["mixtures"], variant)

    def traits(self, variant: str) -> Traits:
        mixtures, has_words = self.mixtures(variant)
        texts = None if variant == "visual" else self.texts
        prices = self.catalog.price.to_numpy()
        return traits.find_traits(texts, self.looks, self.colours, mixtures * has_words[:, None], prices, self.types)


def pack(task: Task) -> Outcome:
    settings, shop = task.config.assortments, BundleInputs(task.inputs, task.config.rooms_without_budgets)
    variants = [variant for variant in settings.variants if variant in task.inputs["mixtures"].facts["variants"]]
    variants = variants or ["multimodal"]
    bought_with = categories_bought_together(shop.catalog.category, shop.baskets.members)
    appearances = traits.appearances(shop.looks, shop.colours, shop.types)
    words_held = style_words(shop.texts.names, shop.texts.attributes, shop.types)
    is_large = task.inputs["baskets"].facts["is_large"]
    patch = begin_patch(task, shop.catalog[["id"]]) if is_large else None
    patch = patch if patch and patch.earlier.facts["variants"] == variants else None
    for variant in variants:
        mixtures, has_words = shop.mixtures(variant)
        if settings.recipe == "paper":
            scorer, summary, facts = _distance(shop, mixtures, has_words)
            # A product without words sits in the middle of all topics, and would seem to go with everything.
            can_be_shown = has_words
        else:
            scorer, summary, facts = _compatibility(shop, variant, task.config.random_seed, patch)
            can_be_shown = has_words | (shop.catalog.title != "")
        products = shop.catalog.assign(
            photo=first_photos(shop.catalog),
            group=shop.groups,
            can_be_shown=can_be_shown,
            is_candidate=shop.catalog.available & can_be_shown,
            crowding=patch.carry(load_crowding(patch.earlier.path / variant), 0) if patch else 0.0,
        )
        mixtures *= has_words[:, None]
        styles = Styles.describe(mixtures, aligned_products(mixtures), words_held, appearances, scorer)
        parts = (
            task.config.rooms_without_budgets,
            shop.kinds,
            bought_with,
            appearances,
            styles,
            settings.set_size,
            settings.spares,
        )
        bundle = Bundle(products[PRODUCT_COLUMNS], scorer, *parts)
        (bundle if settings.recipe == "paper" or patch else spread_out(bundle, shop.types)).save(task.output / variant)
    return Outcome(summary, facts | {"variants": variants, "can_be_patched": is_large and not patch})


def _distance(shop: BundleInputs, mixtures: np.ndarray, has_words: np.ndarray) -> tuple[Scorer, str, dict[str, Any]]:
    count = shop.baskets.members.shape[0]
    summary = f"the distance is learned from {count:,} baskets"
    if count < mixtures.shape[1]:
        summary = f"with only {count:,} baskets, the distance stays close to the plain one between topic mixtures"
    return Distance(to_points(mixtures, basket_covariance(mixtures, shop.baskets.members)), has_words), summary, {}


def _compatibility(
    shop: BundleInputs, variant: str, seed: int, patch: Patch | None
) -> tuple[Scorer, str, dict[str, Any]]:
    if patch:
        scorer = weights.weigh(shop.traits(variant), shop.baskets, shop.visits, patch.earlier.facts["weights"], seed)
        return scorer, patch.earlier.summary, {**patch.earlier.facts, "weights_of": patch.earlier.id}
    learned = weights.learn(shop.traits(variant), shop.baskets, shop.visits, seed)
    log("weights: " + ", ".join(f"{name} {weight:.1f}" for name, weight in learned.weights.items()))
    summary = f"with only {learned.cases} pieces of baskets and visits to learn from, rooms come mostly from content"
    if learned.auc is not None:
        summary = f"learned from {learned.cases:,} pieces of baskets and visits; AUC {learned.auc:.3f} on them"
    return learned.scorer, summary, {"weights": learned.weights, "auc": learned.auc, "losses": learned.losses}
