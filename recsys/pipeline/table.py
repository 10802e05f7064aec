"""The table of steps. The local runner and the DAGs are both built from it, so it imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Literal

from recsys.errors import BadInput, suggestion


@dataclass(frozen=True)
class Step:
    """One process, and one Airflow task.

    An artefact's key covers the step's `version`, its `settings`, its inputs, its `date` if it has one, and what
    `fingerprint` says about the files that it reads. Raise `version` when the same key would give another result.
    Between retrainings, a step that `ignores_changes` keeps the result that it made for the model date, and one
    that `patches` may start from the last result that it made since then.
    A step is a "gpu" one too while the setting in `gpu_if` has the value there.
    Functions are named as "module:function" within `recsys.pipeline.steps`.
    """

    name: str
    doc: str
    function: str
    resource: Literal["cpu", "spark", "gpu"] = "cpu"
    inputs: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    date: Literal["run", "model"] | None = None
    fingerprint: str | None = None
    version: int = 1
    makes_artefact: bool = True
    ignores_changes: bool = False
    patches: bool = False
    gpu_if: tuple[str, object] | None = None

    def uses_gpu(self, config: object) -> bool:
        return self.resource == "gpu" or bool(self.gpu_if and attrgetter(self.gpu_if[0])(config) == self.gpu_if[1])


_SIGNALS = ("shop.timezone", "signals.history_days", "limits.min_matched_events")
_TRAINING = ("dimensions", "batch", "learning_rate", "passes", "max_steps")
_NETWORK = (
    "alternatives.recipe",
    "alternatives.network",
    "random_seed",
    *(f"alternatives.learned.{k}" for k in _TRAINING),
)
_RANKER = ("alternatives.recipe", "alternatives.learned.max_trees", "random_seed")
_ENGINE = "alternatives.learned.neighbors"
_LARGE = "refresh.rebuild_up_to"
_PHOTOS = ("photos", "limits.max_set_aside")

# The events step also stores each file's tally and each day's rows. No other artefacts hold user ids.
EVENT_FILES, EVENT_DAYS = "event_files", "event_days"
EVENTS = Step(
    "events",
    "Reads new and changed event files, forms sessions, and stores each day once.",
    "events:ingest",
    "spark",
    settings=("shop.timezone", "sessions", "limits.max_set_aside"),
    fingerprint="events:fingerprint",
    version=2,
)
CATALOG = Step(
    "catalog",
    "Reads the catalogue, as of the run's date where there are dated snapshots, or derives one from the events.",
    "catalog:ingest",
    settings=(
        *(
            f"catalog.{key}"
            for key in ("mapping", "columns", "file_type", "variants", "exclude", "decimal_mark", "day_first")
        ),
        "limits.max_set_aside",
    ),
    version=3,
    fingerprint="catalog:fingerprint",
)
MODEL_CATALOG = Step(
    "model_catalog",
    "Finds the catalogue as it stood on the model date, so that a daily change does not retrain the models.",
    "catalog:as_of_model_date",
    inputs=("catalog",),
    date="model",
    makes_artefact=False,
)
PUBLISH = "publish"
_PUBLISH_DOC = "Loads and verifies the listings, switches the live pointer if the gate agrees, and writes the report."
_PUBLISH_INPUTS = ("catalog", "events", "model_catalog", "evaluate")

PAIRS = Step(
    "pairs",
    "Counts the pairs that were compared, viewed or bought together, and samples the last two weeks for the backtest.",
    "pairs:count",
    "spark",
    inputs=("model_catalog", "events"),
    settings=(*_SIGNALS, "signals.min_coviews"),
    date="model",
    version=3,
)
RECENT_PAIRS = Step(
    "recent_pairs",
    "Brings the counts up to today's catalogue, and the events before the run's date.",
    "pairs:count_recent",
    "spark",
    inputs=("catalog", "model_catalog", "events", "pairs"),
    settings=("alternatives.recipe",),
    date="run",
    makes_artefact=False,
)
# What that step makes in a large shop, where it does not count all again.
ADDED_PAIRS = replace(PAIRS, function="pairs:add_recent", inputs=RECENT_PAIRS.inputs, date="run")
_CONTENT = Step(
    "content",
    "Gives today's products vectors from their photos, and from a pretrained text encoder if one is set.",
    "content:encode",
    "gpu",
    inputs=("catalog",),
    settings=(
        "alternatives.recipe",
        "alternatives.learned.text_encoder",
        "alternatives.learned.use_photos",
        *(f"photos.{key}" for key in ("weights", "download", "allowed_hosts")),
    ),
    fingerprint="content:fingerprint",
)

_ALTERNATIVES = (
    CATALOG,
    EVENTS,
    MODEL_CATALOG,
    PAIRS,
    RECENT_PAIRS,
    replace(
        _CONTENT,
        name="model_content",
        doc="Gives the model date's products vectors from their photos, and from a pretrained text encoder.",
        inputs=("model_catalog",),
        ignores_changes=True,
    ),
    _CONTENT,
    Step(
        "network",
        "Trains the Siamese BiLSTM on the pairs.",
        "network:train",
        "gpu",
        inputs=("model_catalog", "pairs"),
        settings=_NETWORK,
        version=3,
    ),
    Step(
        "ranker",
        "Trains boosted trees to find hidden links, calibrates them, and sets the cut-off.",
        "ranker:train",
        version=2,
        inputs=("model_catalog", "pairs", "model_content", "network"),
        settings=(*_RANKER, _ENGINE),
        gpu_if=(_ENGINE, "torch"),
    ),
    Step(
        "embeddings",
        "Gives every product of today's catalogue a vector.",
        "network:embed",
        "gpu",
        inputs=("catalog", "network"),
        settings=("random_seed",),
    ),
    Step(
        "neighbors",
        "Draws each product's candidates, by vectors, words and links, and ranks them down to the cut-off.",
        "neighbors:find",
        inputs=("catalog", "recent_pairs", "content", "network", "embeddings", "ranker"),
        settings=("list_depth", "alternatives.min_score", _ENGINE, _LARGE),
        patches=True,
        gpu_if=(_ENGINE, "torch"),
    ),
    Step(
        "held_out",
        "Trains a second network that has not seen the last two weeks, for the backtest.",
        "network:held_out",
        "gpu",
        inputs=("model_catalog", "pairs"),
        settings=_NETWORK,
        version=3,
    ),
    Step(
        "backtest",
        "Measures how lists made without the last two weeks would have done in them, beside both baselines.",
        "backtest:measure",
        version=2,
        inputs=("model_catalog", "pairs", "model_content", "held_out"),
        settings=(*_RANKER, "alternatives.min_score", _ENGINE),
        gpu_if=(_ENGINE, "torch"),
    ),
    Step(
        "evaluate",
        "Measures coverage, and gathers the metrics.",
        "evaluate_alternatives:evaluate",
        inputs=("catalog", "model_catalog", "backtest", "neighbors"),
    ),
    Step(
        PUBLISH,
        _PUBLISH_DOC,
        "publish:alternatives",
        inputs=(*_PUBLISH_INPUTS, "pairs", "network", "ranker", "neighbors"),
        date="run",
        makes_artefact=False,
    ),
)

_ASSORTMENTS = (
    CATALOG,
    EVENTS,
    MODEL_CATALOG,
    Step(
        "verticals",
        "Sorts products into each room's verticals.",
        "verticals:assign",
        inputs=("catalog",),
        settings=("rooms_without_budgets",),
    ),
    Step(
        "baskets",
        "Collects three-month baskets, and what was clicked together.",
        "baskets:collect",
        "spark",
        inputs=("catalog", "verticals", "events"),
        settings=(*_SIGNALS, "assortments.recipe", "assortments.basket_limits", _LARGE),
        patches=True,
        date="run",
        version=3,
    ),
    Step(
        "sample",
        "Picks the products that topics train on, and sets each ResNet channel's threshold from their photos.",
        "photos:sample",
        "gpu",
        inputs=("model_catalog",),
        settings=(*_PHOTOS, "topics.sample"),
        fingerprint="photos:sample_fingerprint",
        version=2,
        ignores_changes=True,
    ),
    Step(
        "visual_words",
        "Finds the visual words, look and colours of every product. Only new photos reach the network.",
        "photos:visual_words",
        "gpu",
        inputs=("catalog", "sample"),
        settings=_PHOTOS,
        fingerprint="photos:catalog_fingerprint",
    ),
    Step(
        "topics",
        "Trains visual LDA and multimodal PolyLDA on the sample, with Mallet or as matrix products.",
        "topics:train",
        inputs=("model_catalog", "sample"),
        settings=("topics", "random_seed"),
        gpu_if=("topics.engine", "matrix"),
    ),
    Step(
        "mixtures",
        "Folds every product into the topics, from whichever of photos and text it has.",
        "topics:fold_in",
        inputs=("catalog", "visual_words", "topics"),
        settings=(_LARGE,),
        patches=True,
    ),
    Step(
        "bundle",
        "Learns what goes together, and packs what `compose` and `rank` need.",
        "bundle:pack",
        version=2,
        inputs=("catalog", "verticals", "baskets", "visual_words", "mixtures"),
        settings=("random_seed", *(f"assortments.{key}" for key in ("recipe", "variants", "set_size", "spares"))),
        patches=True,
    ),
    Step(
        "sets",
        "Builds each product's rooms, with no budget and at each budget tier, and their spares.",
        "sets:assemble",
        version=2,
        inputs=("baskets", "bundle"),
        settings=("assortments.max_seeds", "assortments.keep", "assortments.budgets", "rooms", "rules.blocked"),
        patches=True,
    ),
    Step(
        "jaccard",
        "Measures how often the pieces of each assortment were clicked in one session, beside two baselines.",
        "jaccard:measure",
        "spark",
        version=2,
        inputs=("catalog", "verticals", "events", "baskets", "sets"),
        settings=("shop.timezone", "signals.history_days"),
        patches=True,
        date="run",
    ),
    Step(
        "evaluate",
        "Measures the share of the catalogue in use and the topics per assortment, and gathers the metrics.",
        "evaluate_assortments:evaluate",
        inputs=("mixtures", "bundle", "sets", "jaccard"),
    ),
    Step(
        PUBLISH,
        _PUBLISH_DOC,
        "publish:assortments",
        inputs=(*_PUBLISH_INPUTS, "verticals", "baskets", "topics", "bundle", "sets"),
        date="run",
        makes_artefact=False,
    ),
)

# Each pipeline's steps, in dependency order.
PIPELINES: Mapping[str, Mapping[str, Step]] = {
    "alternatives": {step.name: step for step in _ALTERNATIVES},
    "assortments": {step.name: step for step in _ASSORTMENTS},
}


def belongs_to_model_date(pipeline: str, name: str) -> bool:
    """Whether a step's result stays the same from one retraining to the next."""
    step = PIPELINES[pipeline][name]
    if step.date or not step.inputs:
        return step.date == "model"
    return all(belongs_to_model_date(pipeline, needed) for needed in step.inputs)


def settings_behind(pipeline: str, name: str) -> set[str]:
    """Those of a step and of all that it descends from."""
    step = PIPELINES[pipeline][name]
    return set(step.settings).union(*(settings_behind(pipeline, needed) for needed in step.inputs))


def differing_steps(pipeline: str, config: object, other: object) -> list[Step]:
    """Those that another arm cannot share: its settings change them or an input of theirs, or they publish."""
    found: dict[str, Step] = {}
    for step in PIPELINES[pipeline].values():
        has_other_settings = any(read(config) != read(other) for read in map(attrgetter, step.settings))
        if has_other_settings or found.keys() & set(step.inputs) or step.name == PUBLISH:
            found[step.name] = step
    return list(found.values())


def find_step(pipeline: str, name: str) -> Step:
    if name not in PIPELINES[pipeline]:
        raise BadInput(f'{pipeline} has no step "{name}". {suggestion(name, PIPELINES[pipeline])}')
    return PIPELINES[pipeline][name]
