"""Every setting, with its type, default and meaning. `make docs` turns them into docs/configuration.md."""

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
    """Scopes artefacts, stored versions and DAG ids. Lower-case letters, digits and `_`."""
    timezone: str = "UTC"
    """Where days and sessions end, and the zone of times written without one."""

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
    """User and session ids that mean "unknown", in any letter case."""
    gap_minutes: PositiveInt = 30
    """A longer pause starts a new session, where the shop logs none."""
    max_products: int = Field(100, ge=2)
    """A session that views, compares or carts more products is a bot's, and is dropped."""


class Limits(Section):
    max_set_aside: Share = 0.1
    """The share of [broken rows or photos](data.md#broken-rows-and-photos) that fails a step."""
    min_matched_events: Share = 0.05
    """A step fails if a smaller share of all events, or of one kind, is of catalogue products."""


class Signals(Section):
    history_days: PositiveInt = 365
    """The days of events that a run uses."""
    min_coviews: PositiveInt = 2
    """The sessions that make two viewed products a pair. One compare is always enough."""


class Assortments(Section):
    recipe: Literal["learned", "paper"] = "learned"
    """See [Assortments](assortments.md)."""
    variant: Variant = "multimodal"
    """`visual` uses no text. The paper's recipe builds both, and publishes this one."""
    basket_size: Annotated[tuple[Annotated[int, Field(ge=2)], PositiveInt], ascending("[smallest, largest]")] | None = (
        None
    )
    """The fewest and most pieces of a basket that counts. By default `[2, 10]`, and for the paper's recipe `[3,
    10]`."""
    set_size: int = Field(4, ge=2, le=MAX_COUNT)
    """Products in a set, seed included, where no room is configured."""
    max_seeds: PositiveInt = 20_000
    """The paper's recipe stores assortments for at most this many seeds of each room."""
    keep: int = Field(3, ge=1, le=10)
    """Rooms with no budget for each product, up to 10."""
    budgets: Budgets = ()
    """Up to ten budget tiers, such as `[2500, 4000]`. Each product gets a room for each. A room can have [its
    own](#rooms)."""
    spares: int = Field(2, ge=0, le=10)
    """Stand-ins for each added piece, up to 10."""

    @property
    def basket_limits(self) -> tuple[int, int]:
        return self.basket_size or (3 if self.recipe == "paper" else 2, 10)

    @property
    def variants(self) -> tuple[Variant, ...]:
        """Those to build. The paper compares both."""
        return get_args(Variant) if self.recipe == "paper" else (self.variant,)


class Photos(Section):
    weights: str = "timm/resnet50.a1_in1k"
    """A model on huggingface.co, or a `.safetensors` file, with torchvision's ResNet-50 keys."""
    active_share: float = Field(0.1, gt=0, lt=1)
    """The share of sampled photos that have each visual word."""
    download: bool = True
    """Whether [photos on the web](formats.md#photos-on-the-web) are used."""
    allowed_hosts: tuple[str, ...] = ()
    """Private hosts or networks that photos may come from, such as `["img.internal", "10.2.0.0/16"]`."""
    recheck_days: PositiveInt = 7
    """How often a photo on the web is checked for a change."""


class Topics(Section):
    engine: Literal["mallet", "matrix"] = "mallet"
    """What [trains](assortments.md#topics) them. `matrix` can use a GPU."""
    count: int = Field(50, ge=2, le=1000)
    """The number of topics."""
    alpha: PositiveFloat = 5.0
    """The Dirichlet prior, summed over topics."""
    sweeps: PositiveInt = 1000
    """Mallet's Gibbs sweeps."""
    rounds: PositiveInt = 20
    """Rounds of EM: the matrix engine's, and those that follow Mallet in a larger shop. Under 12,000 products there are
    up to 80."""
    sample: PositiveInt = 50_000
    """The most products that topics train on."""
    mallet_sample: PositiveInt = 2500
    """The most of those that Mallet sees."""


class Refresh(Section):
    rebuild_up_to: NonNegativeInt = 50_000
    """With more products, a day between retrainings [patches](airflow.md#a-large-shops-days) the last results."""


class Storage(Section):
    artefacts: SharedPath = Field(default=".recsys/artefacts")  # type: ignore[assignment]
    """Each step's results, local or on `hdfs://`."""
    cache: LocalPath = Path(".recsys/cache")
    """A local folder for pretrained networks' results by content, and for scratch if the artefacts are on HDFS. Safe to
    delete between runs."""


class Cassandra(Section):
    hosts: tuple[str, ...] = ()
    """Nodes to contact first."""
    port: int = Field(9042, ge=1, le=65535)
    """Of the native protocol."""
    keyspace: Name = "recsys"
    """It is created if it is missing."""
    datacenter: str | None = None
    """The data centre that requests go to. By default that of the first node reached."""
    replication: dict[str, PositiveInt] = {}
    """Replicas by data centre. Used only to create the keyspace. By default 3 in each data centre, or as many as it has
    nodes."""
    username: str | None = None
    """Of the role that logs in."""
    password: SecretStr | None = None
    """Better given in the environment."""
    tls: bool | None = None
    """By default on, unless every host is loopback."""
    ca_file: LocalPath | None = None
    """The certificates to trust, as PEM. It turns TLS on. By default the system's certificates."""


class Store(Section):
    path: LocalPath = Path(".recsys/store.sqlite")
    """The SQLite file, used unless there are Cassandra hosts."""
    cassandra: Cassandra = Cassandra()


class Gate(Section):
    enabled: bool = True
    """Whether [the gate](store.md#the-gate) may refuse a version."""
    min_input: Share = 0.5
    """Products and events, as a share of the live version's."""
    min_last_day: Share = 0.1
    """The newest day's events, as a share of a quiet day's."""
    min_coverage: Share = 0.5
    """Products with recommendations, as a share of the live version's."""
    max_churn: Share = 0.8
    """The share of what pages show that may change under the same model."""
    max_retrained_churn: Share = 0.99
    """The same, after a retraining."""
    min_metric: Share = 0.5
    """The offline metric after a retraining, as a share of the live version's."""


class Retention(Section):
    keep_days: float = Field(14, ge=0, le=36500)
    """How long [retention](retention.md) keeps versions and artefacts after their last use. Never less than
    `idle_hours`."""
    idle_hours: float = Field(48, gt=0, le=8760)
    """After this long without a step starting or ending, an unfinished run counts as abandoned. Keep it above
    `airflow.task_hours`."""


class Airflow(Section):
    schedule: str = "0 3 * * *"
    """Cron, in UTC."""
    start_date: date = date(2020, 1, 1)
    """The earliest date that a backfill can reach."""
    retrain_every_days: PositiveInt = 7
    """Days between retrainings in a DAG. With 7 they fall on Mondays."""
    wait_hours: float = Field(12, ge=0, le=144)
    """How far into the run's date a run waits for the events of the day before."""
    task_hours: PositiveFloat = 12
    """Each task's time-out."""
    stale_after_days: PositiveInt = 2
    """A live version dated longer ago raises the alert."""
    gpu_queue: str | None = None
    """The queue of GPU tasks. By default Airflow's default."""
    gpu_pool: str | None = None
    """Their pool. Create it first: Airflow never schedules a task whose pool is missing. By default Airflow's
    default."""
    cassandra_connection: str | None = None
    """The Airflow connection that holds Cassandra's login. Its other fields are not used."""


class Config(Section):
    format: Literal[1] = 1
    """The version of this file's format."""
    random_seed: NonNegativeInt = Field(1, lt=2**31 - 1)
    """For sampling, the network and topics."""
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
    def rooms_without_budgets(self) -> dict[str, Room]:
        """So that a changed tier retrains nothing."""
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
