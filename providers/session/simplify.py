"""A request without the one thing that a backend has just refused."""

from typing import Any

from ..shapes import Json, as_dict, as_list
from ..wire import history
from ..wire.errors import ProviderError


def simplified(request: Json, error: ProviderError) -> Json:
    messages: list[Json] = request["messages"]
    if error.kind == "output_limit":
        uncapped = {
            name: value for name, value in request.items() if name != "max_completion_tokens"
        }
        return uncapped | {"max_tokens": min(error.limit or 4096, 8192)}
    if error.kind == "llama_cpp_grammar_pattern":
        return request | {"tools": _without_patterns(request.get("tools"))}
    if error.kind == "multimodal_tool_content_unsupported":
        return request | {
            "messages": [
                m | {"content": history.text_of(m)} if m["role"] == "tool" else m for m in messages
            ]
        }
    return request | {"messages": [history.without_reasoning(message) for message in messages]}


def _without_patterns(schema: Any) -> Any:
    """llama.cpp turns schemas into grammars, and not every regular expression can become one."""
    if fields := as_dict(schema):
        return {
            n: _without_patterns(v)
            for n, v in fields.items()
            if not (n in ("pattern", "format") and isinstance(v, str))
        }
    return [_without_patterns(item) for item in as_list(schema)] or schema
