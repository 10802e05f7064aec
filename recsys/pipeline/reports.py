"""Where each run's report lies. The name ends in a hash of the run's id, by which Airflow's link finds it."""

import re
from datetime import date, datetime

from recsys.digest import digest
from recsys.pipeline.artefacts import Artefacts
from recsys.places import Place, written_at

_NAME = re.compile(r"\d{4}-\d\d-\d\d-(?P<series>\w+-\w+)-[0-9a-f]{16}\.html")


def save(artefacts: Artefacts, day: date, pipeline: str, arm: str, run_id: str, page: str) -> Place:
    """A run that publishes again replaces its report."""
    place = artefacts.reports / f"{day}-{pipeline}-{arm}-{digest(run_id)}.html"
    artefacts.put(place, page.encode())
    return place


def find(artefacts: Artefacts, run_id: str) -> Place | None:
    found: list[Place] = list(artefacts.reports.glob(f"*-{digest(run_id)}.html"))
    return max(found, key=written_at, default=None)


def expired(artefacts: Artefacts, before: datetime) -> list[Place]:
    """Those written `before`, but for the one of each pipeline and arm with the latest date."""
    found: list[Place] = list(artefacts.reports.glob("*.html"))
    series = {own: name["series"] for own in found if (name := _NAME.fullmatch(own.name))}
    latest = {series[own]: own for own in sorted(series, key=lambda own: (own.name[:10], written_at(own)))}
    return [own for own in series if own not in latest.values() and written_at(own) < before]
