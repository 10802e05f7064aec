"""What Prometheus scrapes."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from recsys.client import Client
from recsys.errors import Failure
from recsys.pipeline.dates import today
from recsys.pipeline.table import PIPELINES

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class _LiveVersions(Collector):
    def __init__(self, client: Client) -> None:
        self._client = client

    def collect(self) -> Iterator[GaugeMetricFamily]:
        ages = GaugeMetricFamily(
            "recsys_version_age_days", "Days since the live version's date.", labels=["pipeline", "arm", "version"]
        )
        now, is_up = today(self._client.config.shop), True
        try:
            for pipeline in PIPELINES:
                for arm, version in self._client.live(pipeline).items():
                    ages.add_metric([pipeline, arm, version.id], (now - version.date).days)
        except Failure:
            is_up = False
        yield from (ages, GaugeMetricFamily("recsys_store_up", "Whether the store answers.", is_up))


class Metrics:
    def __init__(self, client: Client) -> None:
        self.registry = registry = CollectorRegistry()
        self.requests = Counter("recsys_requests", "Requests answered.", ["route", "status"], registry=registry)
        self.seconds = Histogram(
            "recsys_request_seconds", "The time to an answer.", ["route"], buckets=_BUCKETS, registry=registry
        )
        self._lists = Counter("recsys_lists", "Stored lists served.", ["pipeline", "arm", "empty"], registry=registry)
        registry.register(_LiveVersions(client))
        ProcessCollector(registry=registry)

    def count_list(self, pipeline: str, arm: str, length: int) -> None:
        self._lists.labels(pipeline, arm, "false" if length else "true").inc()


class Timing:
    """Middleware. Requests count by their route's name, so that no caller can invent labels."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_status)
        finally:
            if scope["type"] == "http":
                route = getattr(scope.get("route"), "name", "other")
                self._metrics.requests.labels(route, status).inc()
                self._metrics.seconds.labels(route).observe(time.perf_counter() - started)
