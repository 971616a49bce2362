"""A Hermes home and modeldeck's state as they were at one moment, each part read on first use."""

from __future__ import annotations

import copy
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from . import discovery, files
from .catalog.live import Listings
from .catalog.shelf import Shelf
from .catalog.store import Catalog, CatalogStore
from .credentials.pools import Pools
from .directory import CUSTOM, MOA, Directory, Provider
from .findings import Finding
from .home import install
from .home.auth import Auth
from .home.config import Config
from .home.env import Env
from .home.paths import Home
from .profile import Surroundings
from .registry import Registry, bundled
from .route import Session
from .shapes import as_count
from .state import own_folders, short_hash

if TYPE_CHECKING:
    from .catalog.query import ModelIndex

# Plugins run once, and Hermes is not reinstalled while we look.
_LASTING = (
    "home state cache own catalogs listings registry _latest_indexes _plugins _watched".split()
)


class Deck:
    """Never changes once read. `current()` gives a new one when a file has."""

    def __init__(self, profile: str | None = None, *, plugins: bool = True) -> None:
        self.home = Home.locate(os.environ, profile)
        self.own, self.cache = own_folders(os.environ)
        self.state = self.own.sub("homes").sub(short_hash(self.home.path.resolve()))
        self.catalogs = CatalogStore(self.cache, self.home.path / "models_dev_cache.json")
        self.listings = Listings(self.cache)
        self._latest_indexes: dict[bool, ModelIndex] = {}
        self._plugins = plugins
        home, state = self.home, self.state
        self._watched: list[Path] = [home.config, home.env, home.auth, home.root / "auth.json"]
        self._watched += map(state.file, ("session", "keyring", "logins", "cooldowns", "windows"))
        self._stamps = self._take_stamps()

    def _take_stamps(self) -> list[files.Stamp]:
        return [files.stamp(path) for path in self._watched]

    def current(self) -> Deck:
        return self if self._take_stamps() == self._stamps else self.reread()

    def reread(self) -> Deck:
        fresh = copy.copy(self)
        fresh.__dict__ = {name: value for name, value in vars(self).items() if name in _LASTING}
        fresh._stamps = self._take_stamps()
        return fresh

    def after_probing(self) -> Deck:
        """The same files, seen with what endpoints have said since."""
        informed = copy.copy(self)
        for derived in ("directory", "shelf", "pools", "global_provider"):
            vars(informed).pop(derived, None)
        return informed

    def with_config(self, text: str) -> Deck:
        """The home as it would be with this config.yaml."""
        imagined = self.reread()
        vars(imagined).update(env=self.env, auth=self.auth, hermes=self.hermes)
        vars(imagined)["config"] = self.config.with_text(text)
        return imagined

    def in_profile(self, profile: str) -> Deck:
        return Deck(profile, plugins=self._plugins)

    @cached_property
    def env(self) -> Env:
        return Env(self.home)

    @cached_property
    def config(self) -> Config:
        return Config.read(self.home, self.env.values)

    @cached_property
    def auth(self) -> Auth:
        return Auth(self.home)

    @cached_property
    def hermes(self) -> install.Hermes:
        return install.detect(self.home, as_count(self.config.get("_config_version")))

    @cached_property
    def registry(self) -> Registry:
        return discovery.discover(self.home, self.config) if self._plugins else bundled()

    @cached_property
    def directory(self) -> Directory:
        return Directory(self)

    @cached_property
    def catalog(self) -> Catalog:
        return self.catalogs.current

    @cached_property
    def shelf(self) -> Shelf:
        return Shelf(self, self._latest_indexes)

    @cached_property
    def pools(self) -> Pools:
        return Pools(self)

    @cached_property
    def session(self) -> Session:
        return self.state.peek("session", Session) or Session()

    @cached_property
    def around(self) -> Surroundings:
        return Surroundings(self.env.values, self.config.data, self.auth.states)

    @cached_property
    def global_provider(self) -> Provider | None:
        """The provider that the config names or, failing that, the one Hermes would pick."""
        block, own = self.config.model, self.directory.own
        named = block.provider or self.env.values.get("HERMES_INFERENCE_PROVIDER", "").lower()
        if named not in ("", "auto"):
            return self.directory.find(named)
        if block.base_url and not self.directory.vendor_at(block.base_url):
            return own[CUSTOM]
        return self.pools.first_with_a_key()

    def models_named_on(self, provider: Provider) -> list[str]:
        """Models that this home uses there. They are listed whatever the catalogue says."""
        if provider.name == MOA:
            return list(self.config.moa_presets)
        main, session = self.global_provider, self.session.choice
        named = [self.config.model.model] if main and main.name == provider.name else []
        named += [session.model] if session and session.provider == provider.name else []
        return [model for model in named if model]

    @property
    def findings(self) -> list[Finding]:
        """What was wrong with the files that were read."""
        found = [*self.config.findings, *self.env.findings]
        if error := self.auth.error:
            found.append(Finding("error", str(error), "mend it, or move it aside to start afresh"))
        for plugin, cause in self.registry.problems:
            found.append(Finding("warning", f"Plugin {plugin} was skipped: {cause}"))
        return found

    def require_readable(self) -> None:
        if error := self.config.error or self.env.error or self.auth.error:
            raise error
