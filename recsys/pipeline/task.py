"""One step, for one date and one set of inputs: its key, and running it in this process."""

import datetime
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic_core import to_jsonable_python

from recsys import places
from recsys.config.experiments import MAIN_ARM
from recsys.config.settings import Config
from recsys.digest import digest
from recsys.pipeline.artefacts import Artefact, Artefacts
from recsys.pipeline.event_days import days_before, stored_days
from recsys.pipeline.gpus import one_gpu
from recsys.pipeline.table import EVENTS, Step, belongs_to_model_date, settings_behind
from recsys.places import Place
from recsys.progress import log


@dataclass(frozen=True)
class Outcome:
    """What a step's function returns. One that makes no artefact names its result in `id`.

    A result is offered to the next day's step if its `facts` say that it `can_be_patched`.
    """

    summary: str
    facts: Mapping[str, Any] = field(default_factory=dict)
    id: str = ""


@dataclass(frozen=True)
class Task:
    """`folder` is the config file's. A step's function writes its artefact's files into `output`."""

    pipeline: str
    step: Step
    config: Config
    folder: Path
    run_date: datetime.date
    model_date: datetime.date
    inputs: Mapping[str, Artefact]
    scratch: Path
    arm: str = MAIN_ARM
    run_id: str = ""

    @property
    def date(self) -> datetime.date:
        return self.model_date if self.step.date == "model" else self.run_date

    @cached_property
    def artefacts(self) -> Artefacts:
        return Artefacts(self.config)

    @cached_property
    def output(self) -> Path:
        folder = self.scratch / "output"
        folder.mkdir()
        return folder

    @property
    def checkpoint(self) -> Place:
        """Where the step may leave its state for another attempt. That one may run on another host."""
        return self.artefacts.checkpoints / self.artefact_id().replace("/", "-")

    @cached_property
    def earlier(self) -> Artefact | None:
        """The step's last result from an earlier day with the same models and settings, if it can be patched."""
        days = range(1, (self.run_date - self.model_date).days + 1) if self.step.patches else ()
        pins = (self._pin_of(self.run_date - datetime.timedelta(back)) for back in days)
        return next(filter(None, map(self.artefacts.pinned, pins)), None)

    def _pin_of(self, day: datetime.date) -> str:
        models = [own.id for name, own in sorted(self.inputs.items()) if belongs_to_model_date(self.pipeline, name)]
        settings = self._values(sorted(settings_behind(self.pipeline, self.step.name)))
        return f"{self.step.name}-{day}-{digest(self.step.version, self.model_date, settings, models)}"

    def _offer(self, artefact: Artefact) -> Artefact:
        if self.step.patches and artefact.facts.get("can_be_patched"):
            self.artefacts.pin(self._pin_of(self.run_date), artefact.id)
        return artefact

    def _values(self, settings: Iterable[str]) -> object:
        return to_jsonable_python([attrgetter(setting)(self.config) for setting in settings])

    def artefact_id(self, fingerprint: object = None) -> str:
        step, settings = self.step, self._values(self.step.settings)
        # Later events must not change the key of an earlier date.
        inputs = [
            [day.artefact_id for day in days_before(artefact, self.date)] if name == EVENTS.name else artefact.id
            for name, artefact in sorted(self.inputs.items())
        ]
        inputs += [self.earlier.id] if self.earlier else []
        key = digest(step.function, step.version, settings, inputs, step.date and self.date, fingerprint)
        return f"{step.name}/{key}"

    def reuse(self, fingerprint: object = None) -> Artefact | None:
        artefact = self.artefacts.find(self.artefact_id(fingerprint))
        # The events artefact only lists its days, so it is whole only if they are.
        days = stored_days(artefact) if artefact and self.step is EVENTS else []
        if artefact and not all(self.artefacts.find(day.artefact_id) for day in days):
            self.artefacts.discard(artefact.id)
            return None
        if artefact:
            log(f"{artefact.summary} (reused) -> {artefact.id}")
        return artefact and self._offer(artefact)

    def execute(self) -> str:
        """Run the step unless its artefact exists, and return the id of its result."""
        if not self.step.ignores_changes:
            return self._reuse_or_run()
        pin = f"{self.step.name}-{self.model_date}-{digest(self.artefact_id())}"
        if self.model_date < self.run_date and (kept := self.artefacts.pinned(pin)):
            log(f"{kept.summary} (kept from {self.model_date}) -> {kept.id}")
            return kept.id
        result = self._reuse_or_run()
        self.artefacts.pin(pin, result)
        return result

    def _reuse_or_run(self) -> str:
        started = time.monotonic()
        fingerprint = self._fingerprint()
        if self.step.makes_artefact and (artefact := self.reuse(fingerprint)):
            return artefact.id
        with one_gpu(self.config.compute) if self.step.uses_gpu(self.config) else nullcontext():
            outcome: Outcome = _function(self.step.function)(self)
        result = outcome.id
        if self.step.makes_artefact:
            if (afterwards := self._fingerprint()) != fingerprint:
                # A file changed while it was read, so the result stands for neither state.
                fingerprint = [fingerprint, afterwards, time.time_ns()]
            made = self.artefacts.commit(self.artefact_id(fingerprint), self.output, outcome.summary, outcome.facts)
            result = self._offer(made).id
            places.remove(self.checkpoint)
        log(f"{outcome.summary} ({time.monotonic() - started:.0f} s) -> {result}")
        return result

    def _fingerprint(self) -> object:
        return _function(self.step.fingerprint)(self) if self.step.fingerprint else None


def _function(name: str) -> Callable[[Task], Any]:
    return resolve_name(f"recsys.pipeline.steps.{name}")
