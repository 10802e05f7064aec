"""The routes. Each is one call of the client."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, HTTPException, Query, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from recsys.client import Alternatives, Assortments, Client, Composed, NotLive
from recsys.client.answers import Choices
from recsys.client.client import MAX_PIECES
from recsys.config.experiments import MAIN_ARM
from recsys.pipeline.table import PIPELINES
from recsys.web.metrics import Metrics, Timing
from recsys.web.page import NO_PHOTO, add_room_builder
from recsys.web.requests import MAX_BODY_BYTES, Arm, ComposeRequest, Id, IdInPath, SwapRequest, Text, Visitor
from recsys.web.responses import Health, Products, add_schemas, as_json, documented, explain_failures

T = TypeVar("T")
Limit = Annotated[int | None, Query(ge=1, description="At most so many.")]


class Lane:
    """Slow work has threads of its own, so that stored lists never wait behind it."""

    def __init__(self, threads: int, max_waiting: int) -> None:
        self._threads, self._most, self._admitted = CapacityLimiter(threads), threads + max_waiting, 0

    async def run(self, work: Callable[[], T]) -> T:
        if self._admitted >= self._most:
            raise HTTPException(429, f"{self._most} such requests are in hand already", {"Retry-After": "1"})
        self._admitted += 1
        try:
            return await to_thread.run_sync(work, limiter=self._threads)
        finally:
            self._admitted -= 1


def create_app(client: Client) -> FastAPI:
    # FastAPI's pages of documentation load their scripts from another host.
    app = FastAPI(
        title="recsys", version=version("recsys"), docs_url=None, redoc_url=None, max_body_size=MAX_BODY_BYTES
    )
    metrics = Metrics(client)
    app.add_middleware(Timing, metrics)
    explain_failures(app)
    _add_lists(app, client, metrics)
    _add_composing(app, client)
    _add_monitoring(app, client, metrics)
    add_room_builder(app)
    add_schemas(app)
    return app


def _add_lists(app: FastAPI, client: Client, metrics: Metrics) -> None:
    @app.get("/v1/alternatives/{item_id:path}", responses=documented(Alternatives, 404, 422))
    def alternatives(item_id: IdInPath, visitor: Visitor = None, limit: Limit = None, arm: Arm = None) -> Response:
        """What could replace a product."""
        answer = client.alternatives(item_id, visitor, limit=limit, arm=arm)
        metrics.count_list("alternatives", answer.arm, len(answer.alternatives))
        return as_json(answer)

    @app.get("/v1/assortments/{item_id:path}", responses=documented(Assortments, 404, 422))
    def assortments(item_id: IdInPath, visitor: Visitor = None, limit: Limit = None, arm: Arm = None) -> Response:
        """The stored rooms around a product, with spares in place of what is sold out."""
        answer = client.assortments(item_id, visitor, limit=limit, arm=arm)
        metrics.count_list("assortments", answer.arm, len(answer.assortments))
        return as_json(answer)


def _add_composing(app: FastAPI, client: Client) -> None:
    composing, photos = Lane(threads=2, max_waiting=62), Lane(threads=8, max_waiting=248)

    @app.post("/v1/compose", responses=documented(Composed, 404, 413, 422, 429))
    async def compose(asked: ComposeRequest) -> Response:
        """A set around a shopper's pieces, within a budget."""
        return as_json(await composing.run(partial(client.compose, **dict(asked))))

    @app.post("/v1/swap", responses=documented(Composed, 404, 413, 422, 429))
    async def swap(asked: SwapRequest) -> Response:
        """A set with one piece replaced. The new piece comes last, and its spares are the next best."""
        return as_json(await composing.run(partial(client.swap, **dict(asked))))

    @app.get("/v1/choices", responses=documented(Choices, 422, 429))
    async def choices(arm: Arm = None) -> Response:
        """The rooms and styles that a set can be asked for in."""
        return as_json(await composing.run(partial(client.choices, arm=arm)))

    @app.get("/v1/search", responses=documented(Products, 422, 429))
    async def search(q: Text = "", limit: Annotated[int, Query(ge=1, le=MAX_PIECES)] = 20, arm: Arm = None) -> Response:
        """Available products with every word of `q` in their title, category or id."""
        return as_json(Products(await composing.run(partial(client.search, q, limit=limit, arm=arm))))

    @app.get("/v1/products", responses=documented(Products, 404, 422, 429))
    async def products(ids: Annotated[list[Id], Query(alias="id", max_length=MAX_PIECES)], arm: Arm = None) -> Response:
        """Titles, and today's prices."""
        return as_json(Products(await composing.run(partial(client.products, ids, arm=arm))))

    failures = documented(Products, 404, 422, 429)
    pictures = {"description": "OK", "content": {"image/webp": {}, "image/svg+xml": {}}}

    @app.get("/v1/photo", response_class=Response, responses=failures | {200: pictures})
    async def photo(item_id: Annotated[Id, Query(alias="id")], arm: Arm = None) -> Response:
        """A small copy of a product's first photo, or a stand-in."""
        found = await photos.run(partial(client.photo, item_id, arm=arm))
        headers = {"Cache-Control": "max-age=3600" if found else "no-store"}
        return Response(found or NO_PHOTO, 200, headers, "image/webp" if found else "image/svg+xml")


def _add_monitoring(app: FastAPI, client: Client, metrics: Metrics) -> None:
    @app.get("/health", responses=documented(Health))
    def health() -> Response:
        """Whether the store answers and something is live."""
        live = {name: {arm: own.id for arm, own in client.live(name).items()} for name in PIPELINES}
        if not any(live.values()) or any(arms and MAIN_ARM not in arms for arms in live.values()):
            raise NotLive("the main arm has no live version yet. `recsys run` publishes one.")
        return as_json(Health(client.config.shop.name, live))

    @app.get("/metrics", response_class=Response, name="metrics")
    def scrape() -> Response:
        """In Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
