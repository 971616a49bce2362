"""The common shape: chat-completion chunks, and the reply that they add up to.

Two private fields ride along. `_opaque` holds reasoning that only its issuer can read, in the
issuer's own shape; `_issuer` on a message says who that was.
"""

from __future__ import annotations

import os
from typing import Any

from ..shapes import (
    Json,
    as_count,
    as_dict,
    as_dicts,
    as_list,
    as_text,
    dig,
    present,
    to_json,
    without,
)


def delta(**fields: Any) -> Json:
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": None}]}


def new_call_id() -> str:
    return f"call_{os.urandom(8).hex()}"


def call_start(index: int, call_id: str, name: str, arguments: str = "", **more: Any) -> Json:
    function = {"name": name, "arguments": arguments}
    call = {"index": index, "id": call_id, "type": "function", "function": function}
    return delta(tool_calls=[call | more])


def whole_call(index: int, call_id: str | None, name: str, arguments: object, **more: Any) -> Json:
    """For protocols that send a call's arguments at once, as an object."""
    written = arguments if isinstance(arguments, str) else to_json(arguments or {})
    return call_start(index, call_id or new_call_id(), name, written, **more)


def call_arguments(index: int, fragment: str) -> Json:
    return delta(tool_calls=[{"index": index, "function": {"arguments": fragment}}])


def finish(reason: str) -> Json:
    return {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


def ending(cut: str | None, calls: object) -> Json:
    """The finish of a reply that was `cut` short for a reason, or else ran to its end."""
    return finish(cut or ("tool_calls" if calls else "stop"))


def usage(
    prompt: Any, completion: Any, *, read: Any = 0, written: Any = 0, reasoning: Any = 0
) -> Json:
    """`prompt` includes cached tokens and `completion` includes reasoning, as at OpenAI."""
    prompt = as_count(prompt) or 0
    completion = as_count(completion) or 0
    counts = {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "prompt_tokens_details": {
            "cached_tokens": as_count(read) or 0,
            "cache_write_tokens": as_count(written) or 0,
        },
        "completion_tokens_details": {"reasoning_tokens": as_count(reasoning) or 0},
    }
    return {"choices": [], "usage": counts}


def total(counts: Json, *names: str) -> int:
    return sum(as_count(counts.get(name)) or 0 for name in names)


def usage_beside_cache(counts: Json, fresh: str, output: str, read: str, written: str) -> Json:
    """For protocols whose count of input leaves cached tokens out. The rest are field names."""
    prompt = total(counts, fresh, read, written)
    return usage(prompt, counts.get(output), read=counts.get(read), written=counts.get(written))


def delta_of(chunk: Json) -> Json:
    choices = chunk.get("choices")
    return choices[0]["delta"] if choices else {}


def says_something(chunk: Json) -> bool:
    opening = not any(value for name, value in delta_of(chunk).items() if name != "role")
    return not opening or bool(dig(chunk, "choices", 0, "finish_reason"))


class Reply:
    def __init__(self) -> None:
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._calls: dict[int, Json] = {}
        self._arguments: dict[int, list[str]] = {}
        self._details: dict[tuple[str, ...], Json] = {}
        self._opaque: list[Json] = []
        self.extras: Json = {}  # what the upstream sent beside the fields we know
        self.finish_reason = ""
        self.usage: Json = {}
        self.chunks = 0

    def add(self, chunk: Json) -> None:
        self.chunks += 1
        if counts := chunk.get("usage"):
            self.usage = as_dict(counts)
        if not (choices := chunk.get("choices")):
            return
        self.finish_reason = choices[0].get("finish_reason") or self.finish_reason
        for name, value in choices[0]["delta"].items():
            if not value or name == "role":
                continue
            if name == "content":
                self._text.append(value)
            elif name == "reasoning_content":
                self._reasoning.append(value)
            elif name == "tool_calls":
                self._add_calls(value)
            elif name == "reasoning_details":
                self._add_details(value)
            elif name == "_opaque":
                self._opaque += as_list(value)
            else:
                earlier = self.extras.get(name, "")
                continues = isinstance(value, str) and isinstance(earlier, str)
                self.extras[name] = f"{earlier}{value}" if continues else value

    def _add_calls(self, fragments: list[Json]) -> None:
        for fragment in fragments:
            index = fragment["index"]
            function = as_dict(fragment.get("function"))
            call = self._calls.setdefault(index, {"type": "function", "function": {"name": ""}})
            call |= present(**without(fragment, "index", "function"))
            call["function"]["name"] = function.get("name") or call["function"]["name"]
            self._arguments.setdefault(index, []).append(function.get("arguments") or "")

    def _add_details(self, fragments: object) -> None:
        for fragment in as_dicts(fragments):
            place = tuple(as_text(fragment.get(name)) for name in ("type", "index", "id"))
            detail = self._details.setdefault(place, {})
            texts = (name for name in ("text", "summary") if type(fragment.get(name)) is str)
            joined = {name: detail.get(name, "") + fragment[name] for name in texts}
            detail |= present(**fragment) | joined

    @property
    def text(self) -> str:
        return "".join(self._text)

    @property
    def tool_calls(self) -> list[Json]:
        for index, call in self._calls.items():
            call["function"]["arguments"] = "".join(self._arguments[index]) or "{}"
        return list(self._calls.values())

    def message(self, issuer: str = "") -> Json:
        return {"role": "assistant", "content": self.text or None, **self.extras} | present(
            tool_calls=self.tool_calls,
            reasoning_content="".join(self._reasoning),
            reasoning_details=list(self._details.values()),
            _opaque=self._opaque,
            _issuer=issuer,
        )
