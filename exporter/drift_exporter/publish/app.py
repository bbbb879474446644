"""The HTTP interface. It reads the latest states, and never the database."""

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from drift_exporter.monitor.fleet import Fleet
from drift_exporter.publish.access import RequireCredentials
from drift_exporter.publish.exposition import CONTENT_TYPE, exposition


def make_app(fleet: Fleet) -> Starlette:
    async def metrics(_: Request) -> Response:
        return Response(
            exposition(fleet.states, reload_succeeded=not fleet.reload_error), media_type=CONTENT_TYPE
        )

    async def healthy(_: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def ready(_: Request) -> Response:
        # A failed refresh counts: an exporter taken out of service could not say that it is blind.
        if all(state.duration is not None for state in fleet.states):
            return PlainTextResponse("ok\n")
        return PlainTextResponse("The first refresh is still running.\n", 503)

    return Starlette(
        routes=[Route("/metrics", metrics), Route("/-/healthy", healthy), Route("/-/ready", ready)],
        middleware=[Middleware(RequireCredentials, settings=lambda: fleet.config.web)],
    )
