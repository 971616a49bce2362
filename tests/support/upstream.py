"""A model server on loopback that speaks three protocols and does what a test scripts."""

import asyncio
import json
import threading
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    body: dict

    @property
    def key(self):
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        return bearer or self.headers.get("x-api-key", "")


@dataclass
class Say:
    text: str | list = "hello there"
    call: tuple | None = None  # a tool's name and arguments
    thought: str = ""
    cut: bool = False  # close the stream before its last events
    pause: float = 0  # between events
    prompt_tokens: int = 10

    @property
    def pieces(self):
        return self.text if isinstance(self.text, list) else [self.text[:3], self.text[3:]]


@dataclass
class Fail:
    status: int
    message: str = "refused"
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    body: bytes | str | dict | list
    content_type: str = "application/json"
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0


class Hang:
    pass


def _chat(say, number):
    deltas = [{"role": "assistant"}, *([{"reasoning_content": say.thought}] if say.thought else [])]
    deltas += [{"content": piece} for piece in say.pieces if piece]
    if say.call:
        function = {"name": say.call[0], "arguments": json.dumps(say.call[1])}
        call = {"index": 0, "id": f"functions.{say.call[0]}:{number}", "type": "function"}
        deltas.append({"tool_calls": [call | {"function": function}]})
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "upstream-name"}
    usage = {
        "prompt_tokens": say.prompt_tokens,
        "completion_tokens": 5,
        "total_tokens": say.prompt_tokens + 5,
    }
    finish = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if say.call else "stop"}
    opening = [head | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    return opening, [head | {"choices": [finish]}, head | {"choices": [], "usage": usage}, "[DONE]"]


def _messages(say, number):
    blocks = []
    if say.thought:
        signed = [
            {"type": "thinking_delta", "thinking": say.thought},
            {"type": "signature_delta", "signature": "signed"},
        ]
        blocks.append(({"type": "thinking", "thinking": ""}, signed))
    if say.text:
        blocks.append(
            ({"type": "text", "text": ""}, [{"type": "text_delta", "text": p} for p in say.pieces])
        )
    if say.call:
        use = {"type": "tool_use", "id": f"toolu_{number}", "name": say.call[0], "input": {}}
        blocks.append(
            (use, [{"type": "input_json_delta", "partial_json": json.dumps(say.call[1])}])
        )
    usage = {"input_tokens": say.prompt_tokens, "cache_read_input_tokens": 90, "output_tokens": 1}
    message = {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [],
        "usage": usage,
    }
    events = [{"type": "message_start", "message": message}]
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [
            {"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas
        ]
        events.append({"type": "content_block_stop", "index": index})
    stop = {"stop_reason": "tool_use" if say.call else "end_turn"}
    return events, [
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ]


def _responses(say, number):
    place = {"item_id": "m", "output_index": 0, "content_index": 0}
    content = [{"type": "output_text", "text": "".join(say.pieces), "annotations": []}]
    items = [
        {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "sealed"}
    ] * bool(say.thought)
    items += [
        {
            "type": "message",
            "id": "m",
            "role": "assistant",
            "status": "completed",
            "content": content,
        }
    ]
    if say.call:
        call = {
            "type": "function_call",
            "id": "fc",
            "call_id": f"call_{number}",
            "name": say.call[0],
        }
        items.append(call | {"arguments": json.dumps(say.call[1]), "status": "completed"})
    events = [
        {"type": "response.output_text.delta", "delta": piece, **place} for piece in say.pieces
    ]
    events += [
        {"type": "response.output_item.done", "output_index": at, "item": item}
        for at, item in enumerate(items)
    ]
    usage = {"input_tokens": say.prompt_tokens, "output_tokens": 5}
    return events, [
        {
            "type": "response.completed",
            "response": {"id": "r", "status": "completed", "output": items, "usage": usage},
        }
    ]


_PROTOCOLS = {"/chat/completions": _chat, "/messages": _messages, "/responses": _responses}


class Upstream:
    """`answer` decides each model request; `pages` holds replies for other paths."""

    def __init__(self, models=None):
        self.seen, self.pages, self.script = [], {}, []
        self.answer = lambda seen: self.script.pop(0) if self.script else Say()
        self.open_streams = 0
        if models is not None:
            rows = [
                {"id": name} | ({"context_length": w} if w else {}) for name, w in models.items()
            ]
            self.pages["/v1/models"] = Raw({"object": "list", "data": rows})
        self._loop = asyncio.new_event_loop()
        app = web.Application(client_max_size=2**27)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None
        )
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._wait(self._runner.setup())
        self._wait(web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start())
        self.root = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"{self.root}/v1"

    def _wait(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def close(self):
        self._wait(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def asked(self):
        """The model requests alone."""
        return [seen for seen in self.seen if seen.path.endswith(tuple(_PROTOCOLS))]

    @property
    def keys_seen(self):
        return {seen.key for seen in self.seen} - {"", "no-key-required"}

    async def _handle(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        body = (
            await request.json() if request.body_exists and "json" in request.content_type else {}
        )
        self.seen.append(
            seen := Seen(
                request.method, request.path, headers | {"query": request.query_string}, body
            )
        )
        protocol = next((p for end, p in _PROTOCOLS.items() if request.path.endswith(end)), None)
        reply = self.pages.get(request.path) or (self.answer if protocol else Raw({}, status=404))
        reply = reply(seen) if callable(reply) else reply
        if isinstance(reply, Fail):
            reply = Raw(
                {"error": {"message": reply.message}}, status=reply.status, headers=reply.headers
            )
        if isinstance(reply, Raw):
            await asyncio.sleep(reply.delay)
            content = json.dumps(reply.body) if isinstance(reply.body, dict | list) else reply.body
            return web.Response(
                body=content,
                status=reply.status,
                headers=reply.headers,
                content_type=reply.content_type,
            )
        if isinstance(reply, Hang):
            await asyncio.sleep(60)
        if protocol is _chat and not body.get("stream"):
            message = {"role": "assistant", "content": "".join(reply.pieces)}
            return web.json_response(
                {
                    "id": "c",
                    "object": "chat.completion",
                    "created": 1,
                    "model": "m",
                    "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
                }
            )
        return await self._stream(request, reply, *protocol(reply, len(self.seen)))

    async def _stream(self, request, say, opening, closing):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        self.open_streams += 1
        try:
            for event in opening if say.cut else opening + closing:
                name = f"event: {event['type']}\n" if "type" in event else ""
                data = event if isinstance(event, str) else json.dumps(event)
                await response.write(f"{name}data: {data}\n\n".encode())
                if say.pause:
                    await asyncio.sleep(say.pause)
        except ConnectionError:
            pass
        finally:
            self.open_streams -= 1
        return response
