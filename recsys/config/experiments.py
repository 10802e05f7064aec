"""An A/B test of one pipeline, and where the site logs its outcome."""

from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import Field, PositiveInt, field_validator

from recsys.config.events import EventSource, Role, one_or_several
from recsys.config.formats import Patterns
from recsys.config.section import Name, Section

MAIN_ARM = "main"
Pipeline = Literal["alternatives", "assortments"]
Outcome = Literal["impression", "click", "purchase"]


class LogSource(EventSource):
    """Read as events are, but it names visitors and arms, and need not name products."""

    key: ClassVar[str] = "log"
    events: ClassVar[tuple[str, ...]] = get_args(Outcome)
    needs: ClassVar[tuple[tuple[Role, ...], ...]] = (("timestamp",), ("user_id",))
    own_columns: ClassVar[dict[Role, Patterns]] = {"arm": ("arm",), "pipeline": ("pipeline",)}

    names: dict[str, Outcome | Literal["ignore"]] = {}  # type: ignore[assignment]
    event: Outcome | None = None  # type: ignore[assignment]


class Experiment(Section):
    """The `arm` is built with the pipeline's settings and these `settings` over them. Other visitors get "main"."""

    arm: Name
    """The name of the second arm of an [A/B test](experiments.md). The other is `main`. A new name draws new groups."""
    share: float = Field(0.5, gt=0, lt=1)
    """Of the visitors."""
    settings: dict[str, Any] = {}
    """Any of `[alternatives]` or `[assortments]`. With none, it is an A/A test. Another recipe does not inherit
    `min_score`."""
    enabled: bool = True
    """The log can still be read when it is false."""
    log: Annotated[tuple[LogSource, ...], one_or_several] = ()
    """The site's log: one source, or a list of them, with the keys of `events`."""
    max_daily_impressions: PositiveInt = 2000
    """A visitor with more on one day is a bot."""

    @field_validator("arm")
    @classmethod
    def _is_not_main(cls, arm: str) -> str:
        if arm == MAIN_ARM:
            raise ValueError(f'"{MAIN_ARM}" is the arm that it is compared with: choose another name')
        return arm
