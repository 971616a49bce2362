"""The common shape: chat-completion chunks, and the reply that they add up to.

Two private fields ride along. `_opaque` holds reasoning that only its issuer can read, in the
issuer's own shape; `_issuer` on a message says who that was.
"""

from __future__ import annotations

from typing import Any

from ..shapes import Json, as_count, as_dict, as_dicts, as_list, as_text, dig, present


def delta(**fields: Any) -> Json:
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": None}]}


def call_start(index: int, call_id: str, name: str, arguments: str = "", **more: Any) -> Json:
    function = {"name": name, "arguments": arguments}
    return delta(
        tool_calls=[
            {"index": index, "id": call_id, "type": "function", "function": function, **more}
        ]
    )


def call_arguments(index: int, fragment: str) -> Json:
    return delta(tool_calls=[{"index": index, "function": {"arguments": fragment}}])


def finish(reason: str) -> Json:
    return {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


def usage(
    prompt: Any, completion: Any, *, read: Any = 0, written: Any = 0, reasoning: Any = 0
) -> Json:
    """`prompt` includes cached tokens and `completion` includes reasoning, as at OpenAI."""
    prompt, completion = as_count(prompt) or 0, as_count(completion) or 0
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
        self._details: dict[tuple[str, str], Json] = {}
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
                self.extras[name] = (
                    earlier + value if type(value) is type(earlier) is str else value
                )

    def _add_calls(self, fragments: list[Json]) -> None:
        for fragment in fragments:
            index, function = fragment["index"], as_dict(fragment.get("function"))
            call = self._calls.setdefault(index, {"type": "function", "function": {"name": ""}})
            call |= {
                name: value
                for name, value in fragment.items()
                if value and name not in ("index", "function")
            }
            call["function"]["name"] = function.get("name") or call["function"]["name"]
            self._arguments.setdefault(index, []).append(function.get("arguments") or "")

    def _add_details(self, fragments: object) -> None:
        for fragment in as_dicts(fragments):
            place = (
                as_text(fragment.get("type")),
                as_text(fragment.get("index")) + as_text(fragment.get("id")),
            )
            detail = self._details.setdefault(place, {})
            joined = {
                n: detail.get(n, "") + fragment[n]
                for n in ("text", "summary")
                if type(fragment.get(n)) is str
            }
            detail |= present(**fragment) | joined

    @property
    def text(self) -> str:
        return "".join(self._text)

    @property
    def tool_calls(self) -> list[Json]:
        return [
            call
            | {
                "function": call["function"]
                | {"arguments": "".join(self._arguments[index]) or "{}"}
            }
            for index, call in self._calls.items()
        ]

    def message(self, issuer: str = "") -> Json:
        return {"role": "assistant", "content": self.text or None, **self.extras} | present(
            tool_calls=self.tool_calls,
            reasoning_content="".join(self._reasoning),
            reasoning_details=list(self._details.values()),
            _opaque=self._opaque,
            _issuer=issuer,
        )
