"""The local endpoint: HTTP in, the session runtime out. Routing and protocols live there."""

from __future__ import annotations

import asyncio
import hmac
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from typing import Self

import msgspec
from aiohttp import web

from ..providers import background, net, urls
from ..providers.deck import Deck
from ..providers.errors import DeckError
from ..providers.route import Route
from ..providers.session import served_routes
from ..providers.session.agent_requests import Signatures, checked, require_fit
from ..providers.session.exchange import Exchange
from ..providers.session.runtime import Policy, Runtime
from ..providers.session.traffic import HEARTBEAT_SECONDS, Traffic, bearer_token
from ..providers.shapes import Json, dig, without
from ..providers.switching.probe import probe
from ..providers.wire import chunks
from .serve_errors import error_body, error_response, refusal

_SAVE_TRAFFIC_AFTER_SECONDS = 0.5
_EVENT_STREAM = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache"}
_encode = msgspec.json.Encoder().encode


class Server:
    def __init__(self, deck: Deck, port: int, policy: Policy | None = None) -> None:
        self.runtime = Runtime(deck, policy)
        self.token = bearer_token(deck)
        self._traffic = Traffic(port)
        self._signatures = Signatures()
        self._traffic_changed = asyncio.Event()
        app = web.Application(client_max_size=net.REPLY_LIMIT, middlewares=[self._guard])
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_get("/v1/models", self._models)
        self._runner = web.AppRunner(
            app, handler_cancellation=True, access_log=None, shutdown_timeout=1
        )

    @property
    def base_url(self) -> str:
        return f"http://127.0.0.1:{self._traffic.port}/v1"

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, "127.0.0.1", self._traffic.port, backlog=1024).start()
        except OSError as error:
            await self._runner.cleanup()
            cause = os.strerror(error.errno or 0)
            raise DeckError(f"Port {self._traffic.port} cannot be used: {cause}.") from None
        self._traffic.port = self.runtime.own_port = self._runner.addresses[0][1]
        background.resume_collecting()
        self._publishing = asyncio.create_task(self._publish_traffic())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._publishing.cancel()
        await self._runner.cleanup()
        await self.runtime.close()
        self._traffic.alive_at = 0
        self.runtime.deck.state.keep("traffic", self._traffic)

    async def _publish_traffic(self) -> None:
        while True:
            self._traffic.alive_at = time.time()
            snapshot = msgspec.to_builtins(self._traffic)
            await background.off_loop(self.runtime.deck.state.keep, "traffic", snapshot)
            with suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    await self._traffic_changed.wait()
            await asyncio.sleep(_SAVE_TRAFFIC_AFTER_SECONDS)
            self._traffic_changed.clear()

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        if not self._from_this_machine(request):
            return refusal("forbidden_origin")
        if not self._has_token(request):
            return refusal("invalid_api_key")
        if (request.content_length or 0) > net.REPLY_LIMIT:
            return refusal("request_too_large")
        try:
            return await handler(request)
        except web.HTTPRequestEntityTooLarge:
            return refusal("request_too_large")
        except web.HTTPClientError as error:
            return refusal("unknown_url", error.status)
        except DeckError as error:
            return error_response(error, None)

    def _from_this_machine(self, request: web.Request) -> bool:
        """A web page can reach loopback too, so Host and Origin must both be ours."""
        host = request.headers.get("Host", "")
        origin = request.headers.get("Origin")
        foreign = origin and not urls.is_own_port(origin, self._traffic.port)
        return urls.is_loopback(f"http://{host}") and not foreign

    def _has_token(self, request: web.Request) -> bool:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        matches = hmac.compare_digest(given.encode(errors="replace"), self.token.encode())
        return matches and scheme.lower() == "bearer"

    async def _models(self, _: web.Request) -> web.Response:
        deck = self.runtime.deck
        current = served_routes.listed(deck).get(served_routes.CURRENT)
        elsewhere = current and not urls.is_own_port(current.base_url, self._traffic.port)
        if current and elsewhere and await background.off_loop(probe, deck, current):
            self.runtime.use(deck := deck.after_probing())
        rows = [
            {
                "id": name,
                "object": "model",
                "created": 0,
                "owned_by": "modeldeck",
                "context_length": route.window.prompt_limit,
                "route": route.name,
            }
            for name, route in served_routes.listed(deck).items()
        ]
        return _json({"object": "list", "data": rows})

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        raw = await request.read()
        body = checked(raw)
        body["messages"] = self._signatures.restore(body["messages"])
        deck = self.runtime.deck
        named = served_routes.named(deck, str(body.get("model")))
        exchange, failure = Exchange(), "the client left"
        route = exchange.route = named or await self.runtime.take_route()
        try:
            require_fit(deck, route, body, len(raw))
            if body.get("stream"):
                response, failure = await self._stream(request, body, route, exchange)
            else:
                response = await self._whole(body, route, exchange)
                failure = ""
        except DeckError as error:
            failure = getattr(error, "kind", "no route")
            response = error_response(error, exchange.route)
        finally:
            self._traffic.note(body, len(raw), exchange, failure)
            self._traffic_changed.set()
        return response

    async def _whole(self, body: Json, route: Route, exchange: Exchange) -> web.Response:
        await self.runtime.complete(body, exchange, route=route)
        self._signatures.remember(exchange.message)
        message = without(exchange.message, "_opaque", "_issuer")
        choice = {"index": 0, "message": message, "finish_reason": exchange.reply.finish_reason}
        reply = {"choices": [choice], "usage": exchange.reply.usage or None}
        return _json(_envelope("chat.completion", exchange) | reply)

    async def _stream(
        self, request: web.Request, body: Json, route: Route, exchange: Exchange
    ) -> tuple[web.StreamResponse, str]:
        """Headers wait for the first chunk, so an early failure still gets a real status."""
        response = web.StreamResponse(headers=_EVENT_STREAM)
        envelope: Json = {}
        wants_usage = dig(body, "stream_options", "include_usage")
        try:
            async with aclosing(self.runtime.stream(body, exchange, route=route)) as stream:
                async for chunk in stream:
                    chunks.delta_of(chunk).pop("_opaque", None)
                    if not envelope:
                        envelope = _envelope("chat.completion.chunk", exchange)
                        chunks.delta_of(chunk)["role"] = "assistant"
                        await response.prepare(request)
                    if chunk["choices"] or wants_usage:
                        # This waits while the client is slow, and so does the upstream read.
                        await response.write(b"data: %b\n\n" % _encode(chunk | envelope))
            self._signatures.remember(exchange.message)
            await response.write_eof(b"data: [DONE]\n\n")
        except ConnectionError:
            return response, "the client left"
        except DeckError as error:
            if not envelope:
                raise
            await response.write_eof(b"data: %b\n\n" % _encode(error_body(error, exchange.route)))
            return response, "the reply broke off"
        return response, ""


def _envelope(kind: str, exchange: Exchange) -> Json:
    model = exchange.route.model if exchange.route else ""
    return {
        "id": f"chatcmpl-{os.urandom(12).hex()}",
        "object": kind,
        "created": int(time.time()),
        "model": model,
    }


def _json(document: Json) -> web.Response:
    return web.Response(body=_encode(document), content_type="application/json")
