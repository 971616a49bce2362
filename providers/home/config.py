"""config.yaml as Hermes reads it, and what it would misread."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from .. import files, urls
from ..errors import FileError
from ..findings import Finding
from ..secrets import Secret, clean_key, names_a_secret, usable_key
from ..shapes import Json, as_count, as_dict, as_list, as_text, dig, is_dict
from ..text import parse_count, slug
from . import yaml_text
from .paths import Home
from .yaml_text import KeyPath

LIMIT = 4 * files.MEGABYTE
REFERENCE = re.compile(r"\$\{([^}]+)\}")

MODEL_PATHS: tuple[KeyPath, ...] = (("model", "default"), ("model", "model"), ("model", "name"))
PROVIDER_PATHS: tuple[KeyPath, ...] = (("model", "provider"), ("provider",))
URL_PATHS: tuple[KeyPath, ...] = (
    ("model", "base_url"),
    ("base_url",),
    ("api_base",),
    ("model", "api_base"),
)
PIN_PATHS: tuple[KeyPath, ...] = (("model", "context_length"), ("context_length",))
KEY_PATHS: tuple[KeyPath, ...] = (("model", "api_key"), ("model", "api"))
KEY_ENV_PATHS: tuple[KeyPath, ...] = (("model", "key_env"), ("model", "api_key_env"))


class ModelBlock(Struct, frozen=True):
    model: str
    provider: str
    base_url: str
    api_mode: str
    key: Secret | None
    pin: int | None
    max_tokens: int | None


class Entry(Struct, frozen=True):
    """One endpoint under `providers` or the older `custom_providers`."""

    path: KeyPath
    name: str
    title: str  # its `name` field, which names its pool
    base_url: str
    api_mode: str
    key: Secret | None
    key_env: str
    models: dict[str, int | None]  # id → declared window
    settings: Json

    @property
    def legacy(self) -> bool:
        return self.path[0] == "custom_providers"

    def paths(self, *spellings: str) -> tuple[KeyPath, ...]:
        return tuple((*self.path, spelling) for spelling in spellings)


class Config:
    def __init__(
        self, path: Path, text: str, env: Mapping[str, str], admin: Json | None = None
    ) -> None:
        self.path = path
        self.text = text
        self._env = env
        self.admin = admin or {}
        self.error: FileError | None = None
        document = yaml_text.parse(text, path)
        if document.data is not None and not is_dict(document.data):
            raise FileError(path, "should hold `name: value` settings, not a list or a word", 1)
        self.raw, self._root = document.settings, document.root
        self.data: Json = self._expand(_merged(self.raw, self.admin), "")

    @classmethod
    def read(cls, home: Home, env: Mapping[str, str]) -> Config:
        """A file that cannot be read gives an empty config with `error` set."""
        try:
            admin_path = home.admin / "config.yaml"
            admin_text = files.read_text(admin_path, LIMIT)
            admin = cls(admin_path, admin_text, env).raw if admin_text else None
            return cls(home.config, files.read_text(home.config, LIMIT) or "", env, admin)
        except FileError as error:
            config = cls(home.config, "", env)
            config.error = error
            return config

    def with_text(self, text: str) -> Config:
        return Config(self.path, text, self._env, self.admin)

    def get(self, *path: str | int) -> Any:
        return dig(self.data, *path)

    def first_set(self, *paths: KeyPath) -> KeyPath | None:
        return next((path for path in paths if as_text(self.get(*path))), None)

    def text_at(self, *paths: KeyPath) -> str:
        """The first value that is set, as typed: the id `4.10` is not the number 4.1."""
        for path in paths:
            value = self.get(*path)
            typed = self._root and not isinstance(value, str | None) and self._root.at(path)
            if text := typed.text if typed and typed.kind == "scalar" else as_text(value):
                return text
        return ""

    def count_at(self, *paths: KeyPath) -> int | None:
        return parse_count(self.text_at(*paths))

    @cached_property
    def model(self) -> ModelBlock:
        return ModelBlock(
            model=self.text_at(*MODEL_PATHS, ("model",)),
            provider=self.text_at(*PROVIDER_PATHS).lower(),
            base_url=urls.tidy(self.text_at(*URL_PATHS)),
            api_mode=self.text_at(("model", "api_mode")).lower(),
            key=usable_key(self.text_at(*KEY_PATHS)),
            pin=self.count_at(*PIN_PATHS),
            max_tokens=as_count(self.get("model", "max_tokens")),
        )

    @cached_property
    def entries(self) -> list[Entry]:
        keyed = [("providers", key) for key in as_dict(self.get("providers"))]
        places = range(len(as_list(self.get("custom_providers"))))
        listed = [("custom_providers", at) for at in places]
        return [entry for path in (*keyed, *listed) if (entry := self._entry(path))]

    @cached_property
    def moa_presets(self) -> dict[str, KeyPath]:
        """Where each preset is. `moa:` holds several under `presets`, or is one itself."""
        moa = as_dict(self.get("moa"))
        if presets := as_dict(moa.get("presets")):
            return {str(name): ("moa", "presets", name) for name in presets}
        return {"default": ("moa",)} if moa else {}

    def _entry(self, path: KeyPath) -> Entry | None:
        settings = as_dict(self.get(*path))
        title = as_text(settings.get("name")) or (str(path[1]) if path[0] == "providers" else "")
        url = self.text_at(*((*path, spelling) for spelling in ("api", "url", "base_url")))
        if not url or not title or is_off(settings.get("enabled")):
            return None
        declared = settings.get("models")
        ids = [dig(item, "id") or item for item in as_list(declared)]
        ids += [settings.get("default_model"), settings.get("model")]
        models: dict[str, int | None] = dict.fromkeys(filter(None, map(as_text, ids)))
        for model in as_dict(declared):
            models[str(model)] = self.count_at((*path, "models", model, "context_length"))
        return Entry(
            path=path,
            name=slug(str(path[1])) if path[0] == "providers" else f"custom:{slug(title)}",
            title=title,
            base_url=urls.tidy(url),
            api_mode=as_text(settings.get("api_mode") or settings.get("transport")).lower(),
            key=usable_key(as_text(settings.get("api_key"))),
            key_env=as_text(settings.get("key_env") or settings.get("api_key_env")),
            models=models,
            settings=settings,
        )

    @cached_property
    def findings(self) -> list[Finding]:
        """What modeldeck understood but Hermes will not."""
        if self.error:
            fix = "mend that line; nothing is written until then"
            return [Finding("error", str(self.error), fix)]
        entry_urls = [p for entry in self.entries for p in entry.paths("api", "url", "base_url")]
        entry_keys = [path for entry in self.entries for path in entry.paths("api_key")]
        return [
            *self._repeated_keys(),
            *self._untidy_urls(*URL_PATHS, *entry_urls),
            *self._wrapped_keys(*KEY_PATHS, *entry_keys),
        ]

    def _repeated_keys(self) -> Iterator[Finding]:
        text = self.text.removeprefix(yaml_text.BOM)
        line = 1
        counted = 0
        repeated = yaml_text.repeated_keys(self._root) if self._root else ()
        for key in sorted(repeated, key=lambda key: key.start):
            line = line + text.count("\n", counted, key.start)
            counted = key.start
            message = f"{self.path}, line {line}: `{key.text}` appears twice; only this one counts"
            yield Finding("warning", message, "merge the two by hand")

    def _untidy_urls(self, *paths: KeyPath) -> Iterator[Finding]:
        for path in paths:
            typed = self.text_at(path).rstrip("/")
            if (meant := urls.tidy(typed)) != typed:
                message = f"{dotted(path)} is {urls.display(typed)}, which Hermes uses as it stands"
                edits = () if REFERENCE.search(str(dig(self.raw, *path))) else ((path, meant),)
                yield Finding("warning", message, f"write {urls.display(meant)}", edits)

    def _wrapped_keys(self, *paths: KeyPath) -> Iterator[Finding]:
        for path in paths:
            typed = as_text(dig(self.raw, *path))
            if clean_key(typed) != typed:
                message = f"{dotted(path)} has quotes or `Bearer` around the key; Hermes sends them"
                yield Finding("warning", message, "write the bare key", ((path, clean_key(typed)),))

    def _expand(self, value: Any, name: str) -> Any:
        if type(value) is str:
            text = REFERENCE.sub(lambda found: self._env.get(found[1], found[0]), value)
            for secret in [text] if names_a_secret(name) else urls.secrets_in(text):
                usable_key(secret)  # from here on it is redacted
            return text
        if is_dict(value):
            return {key: self._expand(item, str(key)) for key, item in as_dict(value).items()}
        return [self._expand(item, "") for item in as_list(value)] or value


def _merged(base: Json, overlay: Json) -> Json:
    merged = dict(base)
    for key, value in overlay.items():
        both = as_dict(value) and as_dict(base.get(key))
        merged[key] = _merged(base[key], value) if both else value
    return merged


def is_off(value: object) -> bool:
    return str(value).strip().lower() in ("false", "no", "off", "0")


def dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))
