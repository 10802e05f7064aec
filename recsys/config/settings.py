"""Every setting, with its type and default. docs/configuration.md explains them."""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Literal, Self, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, field_validator

from recsys.config.alternatives import Alternatives
from recsys.config.catalog import Catalog
from recsys.config.compute import Compute
from recsys.config.events import EventSource, one_or_several
from recsys.config.experiments import MAIN_ARM, Experiment, Pipeline
from recsys.config.rooms import MAX_COUNT, Room
from recsys.config.rules import Availability, Rules
from recsys.config.section import Budgets, LocalPath, Name, Section, Share, SharedPath, ascending, overlay
from recsys.errors import BadInput

_SPARE_ALTERNATIVES = 100
Variant = Literal["visual", "multimodal"]


class Shop(Section):
    name: Name = "shop"
    timezone: str = "UTC"

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, OSError) as error:
            raise ValueError(f'"{name}" is no time zone: use a name such as "Europe/Paris"') from error
        return name

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(ZoneInfo(self.timezone)).date()


class Sessions(Section):
    anonymous: tuple[str, ...] = ("", "NA", "N/A", "NaN", "null", "None", "\\N", "(not set)")
    gap_minutes: PositiveInt = 30
    max_products: int = Field(100, ge=2)


class Limits(Section):
    max_set_aside: Share = 0.1
    min_matched_events: Share = 0.05


class Signals(Section):
    history_days: PositiveInt = 365
    min_coviews: PositiveInt = 2


class Assortments(Section):
    recipe: Literal["learned", "paper"] = "learned"
    variant: Variant = "multimodal"
    basket_size: Annotated[tuple[Annotated[int, Field(ge=2)], PositiveInt], ascending("[smallest, largest]")] | None = (
        None
    )
    set_size: int = Field(4, ge=2, le=MAX_COUNT)
    max_seeds: PositiveInt = 20_000
    keep: int = Field(3, ge=1, le=10)
    budgets: Budgets = ()
    spares: int = Field(2, ge=0, le=10)

    @property
    def basket_limits(self) -> tuple[int, int]:
        return self.basket_size or (3 if self.recipe == "paper" else 2, 10)

    @property
    def variants(self) -> tuple[Variant, ...]:
        """Those to build. The paper compares both."""
        return get_args(Variant) if self.recipe == "paper" else (self.variant,)


class Photos(Section):
    weights: str = "timm/resnet50.a1_in1k"
    active_share: float = Field(0.1, gt=0, lt=1)
    download: bool = True
    allowed_hosts: tuple[str, ...] = ()
    recheck_days: PositiveInt = 7


class Topics(Section):
    engine: Literal["mallet", "matrix"] = "mallet"
    count: int = Field(50, ge=2, le=1000)
    alpha: PositiveFloat = 5.0
    sweeps: PositiveInt = 1000
    rounds: PositiveInt = 20
    sample: PositiveInt = 50_000
    mallet_sample: PositiveInt = 2500


class Refresh(Section):
    rebuild_up_to: NonNegativeInt = 50_000


class Storage(Section):
    artefacts: SharedPath = Field(default=".recsys/artefacts")  # type: ignore[assignment]
    cache: LocalPath = Path(".recsys/cache")


class Cassandra(Section):
    hosts: tuple[str, ...] = ()
    port: int = Field(9042, ge=1, le=65535)
    keyspace: Name = "recsys"
    datacenter: str | None = None
    replication: dict[str, PositiveInt] = {}
    username: str | None = None
    password: SecretStr | None = None
    tls: bool | None = None
    ca_file: LocalPath | None = None


class Store(Section):
    path: LocalPath = Path(".recsys/store.sqlite")
    cassandra: Cassandra = Cassandra()


class Gate(Section):
    enabled: bool = True
    min_input: Share = 0.5
    min_last_day: Share = 0.1
    min_coverage: Share = 0.5
    max_churn: Share = 0.8
    max_retrained_churn: Share = 0.99
    min_metric: Share = 0.5


class Retention(Section):
    keep_days: float = Field(14, ge=0, le=36500)
    idle_hours: float = Field(48, gt=0, le=8760)


class Airflow(Section):
    schedule: str = "0 3 * * *"
    start_date: date = date(2020, 1, 1)
    retrain_every_days: PositiveInt = 7
    wait_hours: float = Field(12, ge=0, le=144)
    task_hours: PositiveFloat = 12
    stale_after_days: PositiveInt = 2
    gpu_queue: str | None = None
    gpu_pool: str | None = None
    cassandra_connection: str | None = None


class Config(Section):
    format: Literal[1] = 1
    random_seed: NonNegativeInt = Field(1, lt=2**31 - 1)
    shop: Shop = Shop()
    catalog: Catalog = Catalog()
    events: Annotated[tuple[EventSource, ...], one_or_several] = ()
    sessions: Sessions = Sessions()
    limits: Limits = Limits()
    signals: Signals = Signals()
    alternatives: Alternatives = Alternatives()
    assortments: Assortments = Assortments()
    rooms: dict[Name, Room] = {}
    rules: Rules = Rules()
    availability: Availability = Availability()
    experiments: dict[Pipeline, Experiment] = {}
    photos: Photos = Photos()
    topics: Topics = Topics()
    refresh: Refresh = Refresh()
    compute: Compute = Compute()
    # Empty tables, so that the default paths inside them are validated, and so land beside the config file.
    storage: Storage = Field(default={})  # type: ignore[assignment]
    store: Store = Field(default={})  # type: ignore[assignment]
    gate: Gate = Gate()
    retention: Retention = Retention()
    airflow: Airflow = Airflow()

    @property
    def list_depth(self) -> int:
        """How many alternatives to find, so that `keep` are left once the rules have struck some out."""
        is_filtered = (
            self.rules.model_dump(exclude_defaults=True).keys() - {"pins"} or self.catalog.variants == "separate"
        )
        return self.alternatives.keep + (_SPARE_ALTERNATIVES if is_filtered else 0)

    @property
    def verticals(self) -> dict[str, Room]:
        """The rooms without their budgets, so that a changed tier retrains nothing."""
        return {name: room.model_copy(update={"budgets": None}) for name, room in self.rooms.items()}

    def experiment(self, pipeline: str) -> Experiment | None:
        return next((own for name, own in self.experiments.items() if name == pipeline), None)

    def running_experiment(self, pipeline: str) -> Experiment | None:
        experiment = self.experiment(pipeline)
        return experiment if experiment and experiment.enabled else None

    def arms(self, pipeline: str) -> list[str]:
        experiment = self.running_experiment(pipeline)
        return [MAIN_ARM, experiment.arm] if experiment else [MAIN_ARM]

    def for_arm(self, pipeline: str, arm: str) -> Self:
        if arm == MAIN_ARM:
            return self
        experiment = self.running_experiment(pipeline)
        if experiment is None or experiment.arm != arm:
            raise BadInput(f'{pipeline} has no arm "{arm}". Add or enable it under [experiments.{pipeline}].')
        section = getattr(self, pipeline)
        settings = section.model_dump()
        if experiment.settings.get("recipe", section.recipe) != section.recipe:
            settings.pop("min_score", None)  # a cut-off suits only the recipe that it was set for
        return self.model_copy(update={pipeline: section.model_validate(overlay(settings, experiment.settings))})
