"""The kinds of failure, and the one table that says what is done about each."""

from __future__ import annotations

from typing import Literal

from ..errors import DeckError
from ..text import one_line

Kind = Literal[
    "auth",
    "auth_permanent",
    "forbidden",
    "billing",
    "rate_limit",
    "upstream_rate_limit",
    "overloaded",
    "server_error",
    "timeout",
    "ssl_cert_verification",
    "context_overflow",
    "payload_too_large",
    "output_limit",
    "image_too_large",
    "thinking_signature",
    "invalid_encrypted_content",
    "multimodal_tool_content_unsupported",
    "llama_cpp_grammar_pattern",
    "format_error",
    "model_not_found",
    "provider_policy_blocked",
    "unavailable",
    "unknown",
]
Step = Literal["refresh", "simplify", "rebuild", "retry", "bench", "rotate", "fallback", "compress"]

# Steps are tried left to right; when they run out, the request fails.
#   refresh   get a new token, once          simplify  resend without the part that was refused
#   rebuild   drop the open connections      retry     back off, then the same key again
#   bench     rest this key                  rotate    the next ready key, at once
#   fallback  the next route                 compress  whoever owns the history must shorten it
REMEDIES: dict[Kind, tuple[Step, ...]] = {
    "auth": ("refresh", "bench", "rotate", "fallback"),
    "auth_permanent": ("bench", "rotate", "fallback"),
    "forbidden": ("rotate", "fallback"),
    "billing": ("bench", "rotate", "fallback"),
    "rate_limit": ("bench", "rotate", "fallback"),
    "upstream_rate_limit": ("retry", "fallback"),
    "overloaded": ("retry", "rotate", "fallback"),
    "server_error": ("retry", "rotate", "fallback"),
    "timeout": ("rebuild", "retry", "rotate", "fallback"),
    "ssl_cert_verification": ("fallback",),
    "context_overflow": ("compress",),
    "payload_too_large": ("compress",),
    "output_limit": ("simplify", "fallback"),
    "image_too_large": (),
    "thinking_signature": ("simplify", "fallback"),
    "invalid_encrypted_content": ("simplify", "fallback"),
    "multimodal_tool_content_unsupported": ("simplify", "fallback"),
    "llama_cpp_grammar_pattern": ("simplify", "fallback"),
    "format_error": ("fallback",),
    "model_not_found": ("fallback",),
    "provider_policy_blocked": (),
    "unavailable": ("rotate", "fallback"),  # nothing was sent: no key, a locked keyring, no address
    "unknown": ("retry", "fallback"),
}


class ProviderError(DeckError):
    def __init__(
        self,
        kind: Kind,
        message: str,
        *,
        status: int | None = None,
        code: str = "",
        retry_at: float | None = None,
        limit: int | None = None,
        per_model: bool = False,
        final: bool = False,
    ) -> None:
        super().__init__(one_line(message)[:600])
        self.kind: Kind = kind
        self.status, self.code = status, code
        self.retry_at = retry_at  # when the provider says to come back
        self.limit = limit  # the token limit that the message names
        self.per_model = per_model
        self.final = final  # the provider says that retrying is useless

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(step for step in REMEDIES[self.kind] if not (self.final and step == "retry"))


class BrokenStream(ProviderError):
    """The reply began and did not finish. What arrived is not the whole answer."""


def cut_short() -> ProviderError:
    return ProviderError("server_error", "the stream ended before its last event")


def missing_extra(feature: str, extra: str) -> ProviderError:
    remedy = f"install modeldeck again with it, as in `uv tool install '.[{extra}]'`"
    return ProviderError("unavailable", f"{feature} needs the `{extra}` extra: {remedy}")
