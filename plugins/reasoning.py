"""Reads the `reasoning_config` that request hooks receive: None, off, or on with an effort."""

from ..providers.shapes import Json, as_dict, as_text, dig

TOP_EFFORTS = ("xhigh", "max", "ultra")
COMMON_EFFORTS = ("low", "medium", "high")


def is_set(context: Json) -> bool:
    return bool(context.get("reasoning_config"))


def is_off(context: Json) -> bool:
    return as_dict(context.get("reasoning_config")).get("enabled") is False


def effort(context: Json) -> str:
    return "" if is_off(context) else as_text(dig(context, "reasoning_config", "effort"))


def thinking(context: Json) -> Json:
    return {"thinking": {"type": "disabled" if is_off(context) else "enabled"}}


def effort_field(level: str) -> Json:
    return {"reasoning_effort": level} if level else {}


def up_to(level: str, top: str) -> str:
    """`level` on a scale of low, medium and high, whose highest step is called `top`."""
    if level in TOP_EFFORTS:
        return top
    return level if level in COMMON_EFFORTS else ""


def model(context: Json) -> str:
    return as_text(context.get("model")).lower()
