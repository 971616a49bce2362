"""One record per provider. Every table, label and request rule derives from it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Final, Literal, NamedTuple, get_args

from . import urls
from .shapes import Json

ApiMode = Literal["chat_completions", "anthropic_messages", "codex_responses", "bedrock_converse"]
API_MODES: Final[tuple[ApiMode, ...]] = get_args(ApiMode)

OMIT_TEMPERATURE: Final = object()
"""As `fixed_temperature`: the provider rejects the field, so never send it."""


class Surroundings(NamedTuple):
    """What a profile may consult to work out an address or a protocol."""

    env: Mapping[str, str]
    config: Json
    state: Json  # what Hermes noted for each provider in auth.json


class KeyCheck(NamedTuple):
    """A free request that only a valid key can make."""

    path: str  # under the base URL, or a whole URL of the same vendor
    read: Callable[[Json], tuple[Literal["valid", "invalid", "no credit"], str]] | None = None
    beside_v1: bool = False  # the path starts where `/v1` would


class Login(NamedTuple):
    """An OAuth flow: the device flow if `device_url` is set, else code + PKCE."""

    token_url: str
    device_url: str = ""
    authorize_url: str = ""
    client_id: str = ""  # empty: the user supplies one
    scope: str = ""
    resource: str = ""
    redirect_path: str = "/callback"
    issuer: str = ""  # if set, the ID token is verified against this issuer's keys
    registers: bool = False  # the callback issues the client id to use from then on


class _Tolerant(type):
    """Each Hermes release adds profile fields. Keep the ones we do not know as attributes."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        fields: dict[str, Any] = getattr(cls, "__dataclass_fields__", {})
        if kwargs.keys() <= fields.keys():
            return super().__call__(*args, **kwargs)
        known = {*cls.__init__.__code__.co_varnames, *fields}
        profile = super().__call__(*args, **{k: v for k, v in kwargs.items() if k in known})
        for name in kwargs.keys() - known:
            if not hasattr(cls, name):
                setattr(profile, name, kwargs[name])
        return profile


@dataclass(eq=False, repr=False)
class ProviderProfile(metaclass=_Tolerant):
    # Hermes's fields, in its order.
    name: str
    api_mode: ApiMode = "chat_completions"
    aliases: tuple[str, ...] = ()
    display_name: str = ""
    description: str = ""
    signup_url: str = ""
    env_vars: tuple[str, ...] = ()  # key variables; one that ends in _URL overrides the address
    base_url: str = ""
    models_url: str = ""
    auth_type: str = "api_key"
    supports_health_check: bool = True
    supports_vision: bool = False
    supports_vision_tool_messages: bool = True
    fallback_models: tuple[str, ...] = ()
    hostname: str = ""
    default_headers: dict[str, str] = field(default_factory=dict[str, str])
    fixed_temperature: Any = None
    default_max_tokens: int | None = None
    default_aux_model: str = ""

    # modeldeck's additions.
    models_dev_id: str = ""
    aggregator: bool = False  # resells many vendors' models as `vendor/model`
    families: tuple[str, ...] = ()  # prefixes of the model ids that this vendor makes
    dead_models: str = ""  # a pattern for ids that are listed but no longer served
    fixed_api_mode: bool = False  # neither the config nor the URL changes the protocol
    fixed_base_url: bool = False  # Hermes ignores `model.base_url`
    key_var_beats_pool: bool = False  # Hermes rereads the variable before every request
    key_optional: bool = False
    lists_windows: bool = False  # the model list gives windows, and Hermes reads them
    volatile_windows: bool = False  # they depend on the account or the moment: never cache them
    self_hosted: bool = False  # hosted, but runs a server that has an API of its own
    replays_reasoning: bool = False  # tool calls must be sent back with their reasoning
    limits_per_model: bool = False  # a rate limit on one model leaves the key good for others
    quota_means_rate: bool = False  # its `insufficient_quota` is throttling, not billing
    key_check: KeyCheck | None = None  # None: the model list, if it turns out to need a key
    login: Login | None = None
    token_files: tuple[tuple[str, str], ...] = ()  # other programs' logins: path, dotted field
    retired: str = ""  # why it no longer works, and what to use

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    @property
    def label(self) -> str:
        return self.display_name or self.name

    @property
    def key_vars(self) -> tuple[str, ...]:
        return tuple(name for name in self.env_vars if not name.endswith("_URL"))

    @property
    def main_key_var(self) -> str:
        """The variable that a new key is best put in."""
        return min(self.key_vars, key=lambda name: not name.endswith("_API_KEY"), default="")

    @property
    def url_var(self) -> str:
        return next((name for name in self.env_vars if name.endswith("_URL")), "")

    @property
    def hermes_login(self) -> bool:
        """Hermes signs in with a client id of its own, so only Hermes may refresh the token."""
        return self.auth_type.startswith("oauth") and not self.login

    # Hermes's hooks.

    def get_hostname(self) -> str:
        return self.hostname or urls.host(self.base_url)

    def get_max_tokens(self, model: str | None) -> int | None:
        return self.default_max_tokens

    def default_vision_model(self) -> str | None:
        return None

    def prepare_messages(self, messages: list[Json]) -> list[Json]:
        return messages

    def build_extra_body(self, **context: Any) -> Json:
        """Fields to add to a chat-completions body."""
        return {}

    def build_api_kwargs_extras(self, **context: Any) -> tuple[Json, Json]:
        """Extra body fields, and top-level ones; `extra_headers` among those are headers."""
        return {}, {}

    def fetch_models(
        self, *, api_key: str | None = None, base_url: str | None = None, timeout: float = 8.0
    ) -> list[str] | None:
        """The ids that the provider lists now, or None if it cannot be asked."""
        from .catalog.endpoint import Endpoint, ask_models

        listing = ask_models(Endpoint(self, base_url or self.base_url, api_key or "", timeout))
        return None if listing.error else list(listing.models)

    # modeldeck's hooks.

    def default_url(self, around: Surroundings, key: str = "") -> str:
        """The address when neither the config nor the key's pool row names one."""
        return around.env.get(self.url_var, "") or self.base_url

    def accepts_url(self, url: str) -> bool:
        """Whether Hermes honours this `model.base_url`."""
        return not self.fixed_base_url

    def api_mode_for(
        self, model: str, configured: ApiMode | None, around: Surroundings
    ) -> ApiMode | None:
        """The protocol, where the model decides it."""
        return None

    def url_for_mode(self, url: str, mode: ApiMode) -> str:
        return url

    def wire_for(self, url: str, mode: ApiMode, model: str) -> str:
        """The module under `wire/` that speaks to this route."""
        return mode

    def model_id_for(self, typed: str) -> str:
        """The id to send for one written in the config."""
        vendor, _, bare = typed.partition("/")
        own_prefix = vendor.lower() in (self.name, *self.aliases) and bool(self.families)
        return bare if bare and own_prefix else typed

    def hermes_model_id(self, model: str) -> str:
        """The id that Hermes 0.19 sends, where it second-guesses the config."""
        return model

    def fixed_window(self, model: str, url: str) -> int | None:
        """A window that this endpoint is known to serve, whatever any list says."""
        return None

    def table_window(self, model: str) -> int | None:
        """A window from the provider's documentation, for when it cannot be asked."""
        return None

    def compression_ratio(self, model: str, later_models: bool) -> float | None:
        """The least share of the window that Hermes fills before compressing on this route."""
        return None

    def ambient_auth(self, around: Surroundings) -> str:
        """What signs requests without a key, if it is set up: a cloud SDK or a program."""
        return ""

    def command(self, around: Surroundings) -> list[str]:
        """The program to run, for a provider that is a subprocess."""
        return []

    def ambient_token(self, around: Surroundings) -> str:
        """A bearer token from a cloud SDK. May block."""
        return ""

    def auth_headers(self, key: str, mode: ApiMode, url: str) -> dict[str, str]:
        if mode == "anthropic_messages":
            return {"x-api-key": key}
        return {"Authorization": f"Bearer {key}"}

    def prepare_body(self, body: Json, mode: ApiMode) -> Json:
        """A last look at the request in the protocol's own shape."""
        return body
