"""The HTTP interface reads the latest states, and never the database."""

from collections.abc import Callable

from prometheus_client import generate_latest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from drift_exporter.report.html import Story, as_runbooks
from drift_exporter.serve import pages
from drift_exporter.serve.access import RequireCredentials
from drift_exporter.serve.exposition import CONTENT_TYPE, exposition
from drift_exporter.serve.fleet import Fleet
from drift_exporter.serve.process import process_registry
from drift_exporter.shipped import RUNBOOKS


def make_app(fleet: Fleet, story: Callable[[], Story | None] = lambda: None) -> Starlette:
    registry = process_registry(fleet)

    async def metrics(_: Request) -> Response:
        of_monitors = exposition(fleet.states, reload_error=fleet.reload_error)
        return Response(of_monitors + generate_latest(registry), media_type=CONTENT_TYPE)

    async def healthy(_: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def ready(_: Request) -> Response:
        # A failed refresh counts: an exporter taken out of service could not say that it is blind.
        if fleet.ready:
            return PlainTextResponse("ok\n")
        return PlainTextResponse("The first refresh is still running.\n", 503)

    async def working(_: Request) -> Response:
        if fleet.has_worked:
            return PlainTextResponse("ok\n")
        return PlainTextResponse("The data has not been read yet; see the exporter's log.\n", 503)

    # Starlette runs these two in a thread, so that drawing a page holds up no scrape.
    def index(request: Request) -> Response:
        return pages.answer(request, pages.index(fleet.states, fleet.reload_error, story()))

    def monitor(request: Request) -> Response:
        name = request.path_params["name"] or request.query_params.get("name")
        state = next((state for state in fleet.states if state.name == name), None)
        if state is None:
            return PlainTextResponse("There is no monitor of that name; / lists them.\n", 404)
        fleet.keep_history(state.name)
        # Links are relative, so that they work under a proxy's prefix.
        home = "../" * (request.scope["raw_path"].count(b"/") - 1)
        return pages.answer(request, pages.monitor(state, fleet.reload_error, home, story(), fleet.path))

    return Starlette(
        routes=[
            Route("/metrics", metrics),
            Route("/-/healthy", healthy),
            Route("/-/ready", ready),
            Route("/-/working", working),
            Route("/", index),
            Route("/runbooks", lambda request: pages.answer(request, as_runbooks(RUNBOOKS))),
            Route("/monitors/{name:path}", monitor),
        ],
        middleware=[Middleware(RequireCredentials, settings=lambda: fleet.config.web)],
    )
