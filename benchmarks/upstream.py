"""A model server that answers at once: `upstream.py PORT`. The model's name is its chunk count."""

import json
import sys
import time

from aiohttp import web

refused_at = []


def event(delta, finish=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    chunk = {
        "id": "c",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "m",
        "choices": [choice],
    }
    return f"data: {json.dumps(chunk)}\n\n".encode()


WORD, BREAK, END = event({"content": "word "}), event({"content": "end.\n\n"}), event({}, "stop")


async def complete(request):
    key, body = request.headers.get("Authorization", ""), await request.json()
    if "limited" in key:
        refused_at.append(time.perf_counter())
        wait = key.rpartition("-")[2]
        return web.json_response(
            {"error": {"message": "Slow down"}},
            status=429,
            headers={"Retry-After": wait} if wait != "0" else {},
        )
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    if refused_at:
        print(time.perf_counter() - refused_at[0], flush=True)
        refused_at.clear()
    for number in range(int(body["model"].removeprefix("n"))):
        await response.write(WORD if number % 60 < 59 else BREAK)
    await response.write(END + b"data: [DONE]\n\n")
    return response


app = web.Application()
app.router.add_post("/v1/chat/completions", complete)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=None, access_log=None)
