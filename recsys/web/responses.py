"""Answers and failures as JSON, and their schemas for OpenAPI."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from msgspec import Struct, json
from starlette.exceptions import HTTPException

from recsys.client.answers import Alternatives, Assortments, Choices, Composed, Product
from recsys.errors import BadInput, Failure, NotLive, StoreDown, UnknownItem
from recsys.progress import log

_REFERENCE = "#/components/schemas/{name}"


class Problem(Struct):
    """Why there is no answer."""

    detail: str


class Products(Struct):
    products: list[Product]


class Health(Struct):
    """`live` has each pipeline's version for each arm."""

    shop: str
    live: dict[str, dict[str, str]]


def as_json(answer: Struct, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.encode(answer), status, headers, "application/json")


def documented(answer: type[Struct], *statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`. FastAPI cannot describe msgspec's types by itself."""
    meanings = {
        200: "OK",
        404: "An unknown item",
        413: "The body is too large",
        422: "A request that is malformed, or cannot be met",
        429: "Too many such requests are waiting",
        503: "The store is down, or nothing is live",
    }

    def described(status: int) -> dict[str, Any]:
        schema = {"$ref": _REFERENCE.format(name=(answer if status == 200 else Problem).__name__)}
        content = {} if status == 413 else {"application/json": {"schema": schema}}
        return {"description": meanings[status], "content": content}

    return {status: described(status) for status in (200, *statuses, 503)}


def add_schemas(app: FastAPI) -> None:
    """Once all routes are there."""
    answers = (Alternatives, Assortments, Choices, Composed, Health, Problem, Products)
    app.openapi()["components"]["schemas"] |= json.schema_components(answers, ref_template=_REFERENCE)[1]


def explain_failures(app: FastAPI) -> None:
    logged = ""

    @app.exception_handler(Failure)
    async def failed(_: Request, failure: Failure) -> Response:
        nonlocal logged
        if isinstance(failure, BadInput) and not isinstance(failure, NotLive):
            return as_json(Problem(str(failure)), 404 if isinstance(failure, UnknownItem) else 422)
        if str(failure) != logged:
            log(logged := str(failure))
        # The cause names hosts and paths, which are for the operator.
        detail = "the store is down" if isinstance(failure, StoreDown) else "the server's log gives the cause"
        return as_json(Problem(str(failure) if isinstance(failure, NotLive) else detail), 503, {"Retry-After": "1"})

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])).encode(errors="replace").decode()[:200]
        return as_json(Problem(f"{where}: {first['msg']}"), 422)

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        return as_json(Problem(error.detail), error.status_code, dict(error.headers or {}))
