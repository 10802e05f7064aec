"""What each signal adds to the learned rooms, and how they fare with fewer baskets, on a shop's own baskets.

usage: rooms_ablation.py RECSYS_TOML [SPLITS] [--dinov2]

Each split withholds 40% of the baskets, and uses no clicks. The AUC is the share of other withheld pieces of its
type that a withheld piece beats, given the rest of its basket. --dinov2 also tries that encoder in ResNet's place.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from recsys.assortments import traits, weights
from recsys.assortments.company import KNOWN_ROOMS, SHOPPERS, company
from recsys.assortments.gatherings import BOUGHT
from recsys.assortments.looks import LOOK_DIMENSIONS, Projection
from recsys.assortments.photos import SIDE, decode_photo
from recsys.config.load import ConfigFile
from recsys.pipeline.runner import Run
from recsys.pipeline.steps.bundle import BundleInputs
from recsys.pipeline.table import PIPELINES
from recsys.places import locate


def auc(
    shop: BundleInputs, content: traits.Traits, splits: int, baskets: int | None = None, without: str = ""
) -> float:
    def signals(*arguments):
        return {name: signal for name, signal in company(*arguments).items() if name != without}

    content = replace(content, signals={name: signal for name, signal in content.signals.items() if name != without})
    no_visits, found = shop.visits.where(np.zeros(len(shop.visits.folds), bool)), []
    for split in range(splits):
        rng = np.random.default_rng(split)
        order = rng.permutation(len(shop.baskets.folds))
        shown, withheld = np.split(order, [int(0.6 * len(order))])
        with patch.object(weights, "company", signals):
            scorer = weights.learn(content, shop.baskets.where(shown[:baskets]), no_visits, 1).scorer
        cases = weights.draw_cases(shop.baskets.members[withheld], shop.types, rng)
        for rest, candidates in zip(
            np.split(cases.rests.indices, cases.rests.indptr[1:-1]), cases.candidates, strict=True
        ):
            scores = scorer.scores(candidates, rest).mean(axis=1)
            found.append((np.sign(scores[0] - scores[candidates != candidates[0]]).mean() + 1) / 2)
    return float(np.mean(found))


def dinov2_looks(images: list[list[str]]) -> np.ndarray:
    import torch
    from transformers import AutoModel

    from recsys.assortments.resnet import ChannelMeans, fastest_precision

    precision = fastest_precision(torch.device("cpu"))
    model = AutoModel.from_pretrained("facebook/dinov2-small").eval().to(precision)

    @torch.inference_mode()
    def dinov2(pixels: np.ndarray) -> np.ndarray:
        scaled = (torch.from_numpy(pixels) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
            [0.229, 0.224, 0.225]
        )
        return model(scaled.permute(0, 3, 1, 2).to(precision)).pooler_output.float().numpy()

    blank = np.zeros((SIDE, SIDE, 3), np.uint8)
    photos = np.stack([decode_photo(locate(paths[0]).read_bytes()) if len(paths) else blank for paths in images])
    for name, network in (("ResNet-50", ChannelMeans("timm/resnet50.a1_in1k", "cpu")), ("DINOv2 small", dinov2)):
        started = time.monotonic()
        vectors = np.vstack([network(photos[start : start + 4]) for start in range(0, len(photos), 4)])
        print(f"{name}: {len(photos) / (time.monotonic() - started):.0f} photos a second")
    return Projection.fit(vectors, LOOK_DIMENSIONS, standardise=False)(vectors)


def main(config: Path, splits: int, tries_dinov2: bool) -> None:
    with Run(ConfigFile(config), "assortments") as run:
        run.settle_date()
        shop = BundleInputs(
            {name: run.artefact(name) for name in PIPELINES["assortments"]["bundle"].inputs}, run.config.rooms
        )
    content = shop.traits("multimodal")
    print(f"{auc(shop, content, splits):.3f}  the default, from {int(0.6 * len(shop.baskets.folds)):,} baskets")
    for name in (*content.signals, BOUGHT, KNOWN_ROOMS, SHOPPERS):
        if name not in content.signals or abs(content.signals[name]).sum():
            print(f"{auc(shop, content, splits, without=name):.3f}  without {name}", flush=True)
    for baskets in (50, 10, 0):
        print(f"{auc(shop, content, splits, baskets):.3f}  from {baskets} baskets", flush=True)
    if tries_dinov2:
        shop.looks = dinov2_looks(shop.catalog.images.tolist()) * shop.looks.any(axis=1, keepdims=True)
        print(f"{auc(shop, shop.traits('multimodal'), splits):.3f}  with DINOv2 small")


if __name__ == "__main__":
    arguments = [argument for argument in sys.argv[1:] if argument != "--dinov2"]
    main(Path(arguments[0]), int(arguments[1]) if arguments[1:] else 5, "--dinov2" in sys.argv)
