"""Where events are, and the declarative mapping from a shop's log onto the canonical table."""

from typing import ClassVar, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from recsys.config.formats import CANONICAL_FORMAT, Patterns, Recognisable, refuse_unknown, stored_formats
from recsys.config.section import Section

EventName = Literal["view", "compare", "cart", "purchase"]
CLICKS = ("view", "compare")
RETURN, IGNORE, ANY_OTHER = "return", "ignore", "*"
Meaning = EventName | Literal["return", "ignore"]
# Title to price describe the product, for a shop that has no catalogue. The last two are for the log of an A/B test.
Role = Literal[
    "timestamp",
    "user_id",
    "session_id",
    "item_id",
    "event",
    "quantity",
    "status",
    "title",
    "category",
    "brand",
    "price",
    "arm",
    "pipeline",
]
one_or_several = BeforeValidator(lambda sources: [sources] if isinstance(sources, dict) else sources)


class EventFormat(Recognisable):
    """In nested records, each element of the list `each_of` is a row, and `parameters` is a list of keys and values.

    `names` says what the shop's own names of events mean.
    """

    columns: dict[Role, Patterns]
    names: dict[str, Meaning] = {}
    each_of: str = ""
    parameters: str = ""


def event_formats() -> dict[str, EventFormat]:
    return stored_formats("event_formats", EventFormat)


class EventSource(Section):
    # Its table in the config, and the names of its events. A file needs a column for one role of each group.
    key: ClassVar[str] = "events"
    events: ClassVar[tuple[str, ...]] = get_args(EventName)
    needs: ClassVar[tuple[tuple[Role, ...], ...]] = (("timestamp",), ("user_id", "session_id"), ("item_id",))
    own_columns: ClassVar[dict[Role, Patterns]] = {}

    path: str = Field(min_length=1)
    """A file, folder or glob, local or on `hdfs://`. `{date}` stands for the day of a
    [partition](data.md#partitions)."""
    format: str = CANONICAL_FORMAT
    """[Whose log](formats.md#events) it is: `canonical`, `ga4` or `personalize`."""
    file_type: Literal["csv", "jsonl", "parquet"] | None = None
    """By default it follows from the name."""
    header: tuple[str, ...] = ()
    """The names of all columns, for delimited text with no header."""
    columns: dict[Role, Patterns] = {}
    """The shop's column, or columns, for each role, over the format's."""
    names: dict[str, Meaning] = {}
    """What the shop's names of events mean: `view`, `compare`, `cart`, `purchase`, `return` or `ignore`. `"*"` stands
    for any other."""
    event: EventName | None = None
    """The event of rows that name none, such as `"purchase"` for an order export."""
    day_first: bool | None = None
    """Whether `01/02/2024` is in February. Needed only if no date settles it."""

    @model_validator(mode="after")
    def _has_a_known_format(self) -> Self:
        refuse_unknown(self.format, event_formats())
        return self

    def __hash__(self) -> int:
        return hash(self.path)

    @property
    def mapping(self) -> EventFormat:
        """The named format, with this shop's own columns and names."""
        named = event_formats()[self.format]
        columns = named.columns | self.own_columns | self.columns
        return named.model_copy(update={"columns": columns, "names": named.names | self.names})
