"""A request without the one thing that a backend has just refused."""

from typing import Any

from ..shapes import Json, as_dict, as_list, without
from ..wire import history
from ..wire.errors import ProviderError


def simplified(request: Json, error: ProviderError) -> Json:
    if error.kind == "output_limit":
        cap = min(error.limit or 4096, 8192)
        return without(request, "max_completion_tokens") | {"max_tokens": cap}
    if error.kind == "llama_cpp_grammar_pattern":
        return request | {"tools": _without_patterns(request.get("tools"))}
    about_images = error.kind == "multimodal_tool_content_unsupported"
    plainer = _result_as_text if about_images else history.without_reasoning
    return request | {"messages": list(map(plainer, request["messages"]))}


def _result_as_text(message: Json) -> Json:
    return message | {"content": history.text_of(message)} if message["role"] == "tool" else message


def _without_patterns(schema: Any) -> Any:
    """llama.cpp turns schemas into grammars, and not every regular expression can become one."""
    if fields := as_dict(schema):
        patterns = [name for name in ("pattern", "format") if isinstance(fields.get(name), str)]
        return {name: _without_patterns(each) for name, each in without(fields, *patterns).items()}
    return [_without_patterns(item) for item in as_list(schema)] or schema
