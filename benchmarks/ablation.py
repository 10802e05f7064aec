"""What each part adds to the learned alternatives, and how its scores and default cut-off hold on withheld pairs.

usage: ablation.py PRODUCTS.csv PAIRS.csv SEED

PAIRS.csv has two columns of ids. All pairs of 15% of the products are withheld (cold), and 20% of the others (warm).
"""

import sys
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.alternatives import candidates, contrastive, lists, pretrained, ranker
from recsys.alternatives.likeness import WORD_CANDIDATES, Signal, Words
from recsys.alternatives.links import Links
from recsys.alternatives.memo import Memo
from recsys.alternatives.neighbors import NOTHING, Lists
from recsys.alternatives.sampling import pair_graph
from recsys.config.alternatives import Alternatives
from recsys.config.catalog import Catalog
from recsys.ingest.catalog import CatalogFile, read_catalog
from recsys.vector_cache import VectorCache

SETTINGS, KEEP, SHOWN = Alternatives(), 200, 10
TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
LEFT_OUT = {
    "the default": {"text"},
    "with the text encoder": set(),
    "without the network": {"text", "network", "borrowed_by_network"},
    "without words": {"text", "words", "borrowed_by_words"},
    "without behaviour": {"text", "behaviour"},
    "without borrowing": {"text", "borrowed_by_network", "borrowed_by_words"},
    "without price, category and brand": {"text", "facts"},
}


@dataclass
class Silenced:
    """A signal that proposes nothing, and knows nothing of any pair."""

    signal: Signal

    def candidates(self, anchors: np.ndarray) -> None:
        return None

    def features(self, a: np.ndarray, b: np.ndarray) -> dict[str, np.ndarray]:
        names = self.signal.features(a[:1], b[:1])
        return {name: np.full(len(a), 0 if name == "words" else np.nan) for name in names}


@dataclass
class Split:
    known: sparse.csr_array
    cold: sparse.csr_array
    warm: sparse.csr_array
    is_cold: np.ndarray

    def recalls(self, found: Lists) -> str:
        """Of the first ten that are not known already."""
        is_new = (found.products != NOTHING) & ~marked(self.known, found)
        is_counted = is_new & (np.cumsum(is_new, axis=1) <= SHOWN)

        def recall(truth: sparse.csr_array, anchors: np.ndarray) -> float:
            wanted = np.diff(truth.indptr) * anchors
            return np.mean((marked(truth, found) & is_counted).sum(axis=1)[wanted > 0] / wanted[wanted > 0])

        return f"cold {recall(self.cold, self.is_cold):.3f}  warm {recall(self.warm, ~self.is_cold):.3f}"

    def describe_scores(self, found: Lists, cut_offs: ranker.CutOffs) -> None:
        is_right = marked(self.known + self.cold + self.warm, found)
        least = np.where(np.diff(self.known.indptr) > 0, *cut_offs)
        is_shown = ((found.products != NOTHING) & (found.scores >= least[:, None]))[:, :SHOWN]
        print(f"at the default cut-offs of {cut_offs.linked:.3f} and {cut_offs.unlinked:.3f}, in the first ten:")
        has_pairs = np.diff((self.known + self.cold + self.warm).indptr) > 0
        groups = {"cold": self.is_cold & has_pairs, "other": ~self.is_cold & has_pairs, "pairless": ~has_pairs}
        for name, anchors in groups.items():
            shown = is_shown[anchors]
            print(
                f"  {name} anchors: precision {is_right[anchors, :SHOWN][shown].mean():.3f}, "
                f"coverage {shown.any(axis=1).mean():.3f}, length {shown.sum(axis=1).mean():.1f}, "
                f"cold products' share {self.is_cold[found.products[anchors, :SHOWN]][shown].mean():.3f}"
            )
        is_new = (found.products != NOTHING) & ~marked(self.known, found)
        for name, of_cold in {"established": False, "cold": True}.items():
            chosen = is_new & (self.is_cold[found.products] == of_cold)
            table = pd.DataFrame({"score": found.scores[chosen], "right": is_right[chosen]})
            bins = table.groupby(pd.cut(table.score, [0, 0.03, 0.1, 0.3, 0.6, 1]), observed=True).mean()
            print(f"score/share right, {name} candidates:", *(f"{x:.3f}/{y:.3f}" for x, y in bins.to_numpy()))


def marked(graph: sparse.csr_array, found: Lists) -> np.ndarray:
    anchors = np.repeat(np.arange(len(found.products)), found.products.shape[1])
    return (graph[anchors, found.products.ravel()] > 0).reshape(found.products.shape) & (found.products != NOTHING)


def links_of(pairs: np.ndarray, catalog: pd.DataFrame) -> Links:
    counts = pd.DataFrame(pairs, columns=["a", "b"]).assign(compared=1, viewed=0, switched=0, bought=0)
    return Links.of(counts, catalog)


def learned_signals(catalog: pd.DataFrame, links: Links, content: dict[str, np.ndarray], seed: int) -> list[dict]:
    """As the ranker learns with them, and as lists are made with them."""
    training = contrastive.train(
        catalog, links, Words(catalog, WORD_CANDIDATES, Memo(len(catalog))).nearest, SETTINGS, seed
    )
    vectors = training.vectors
    return [
        candidates.signals(catalog, content | {"network": training.thinned_vectors}, links.thinned(seed)[0]),
        candidates.signals(catalog, content | {"network": vectors}, links),
    ]


def main(products: str, pairs_file: str, seed: int) -> None:
    files = [CatalogFile(products, Path(products), Path())]
    catalog = read_catalog(files, Catalog(path=products), date.today()).catalog
    size, rng = len(catalog), np.random.default_rng([seed, 1])
    ends = pd.read_csv(pairs_file, dtype=str).apply(pd.Index(catalog.id).get_indexer).to_numpy()
    pairs = np.unique(np.sort(ends, axis=1), axis=0)
    is_cold = rng.random(size) < 0.15
    kinds = np.where(is_cold[pairs].any(axis=1), "cold", rng.choice(["known", "warm"], len(pairs), p=[0.8, 0.2]))
    split = Split(*(pair_graph(*pairs.T, kinds == kind, size) for kind in ("known", "cold", "warm")), is_cold)
    known, everything = pairs[kinds == "known"], (np.arange(size), np.ones(size, bool), KEEP, ranker.CutOffs(0, 0))
    text = pretrained.text_vectors(
        catalog,
        lambda: pretrained.load_text_encoder(TEXT_ENCODER, False, "auto"),
        VectorCache(Path("build/texts.sqlite")),
    )

    def report(name: str, links: Links, signals: list[dict], left_out: set[str]) -> None:
        for_training, for_lists = (
            [Silenced(signal) if key in left_out else signal for key, signal in each.items()] for each in signals
        )
        model = ranker.train(for_training, links, SETTINGS.learned.max_trees, seed)
        found = lists.rank(for_lists, links, model.chances, *everything)
        print(f"{name:<40}{split.recalls(found)}", flush=True)
        if name == "the default":
            split.describe_scores(found, model.cut_offs)

    links = links_of(known, catalog)
    signals = learned_signals(catalog, links, {"text": text}, seed)
    for name, left_out in LEFT_OUT.items():
        report(name, links, signals, left_out)
    for count in (1000, 10_000):
        few = links_of(rng.permutation(known)[:count], catalog)
        report(f"{count:,} known pairs", few, learned_signals(catalog, few, {}, seed), set())
    none = links_of(known[:0], catalog)
    for name, content in {"no events": {}, "no events, with the text encoder": {"text": text}}.items():
        sources = list(candidates.signals(catalog, content, none, 40).values())
        print(f"{name:<40}{split.recalls(lists.rank(sources, none, candidates.content_scores, *everything))}")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
