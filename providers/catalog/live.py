"""What endpoints last said about their models, in memory and on disk."""

from __future__ import annotations

import time
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from .. import background, files, urls
from ..profile import ProviderProfile
from ..shapes import Json
from ..state import Folder, short_hash
from . import local_servers
from .endpoint import Endpoint, Listing, LiveModel, ask_models
from .store import BACK_OFF_SECONDS, FRESH_SECONDS


class Listings:
    def __init__(self, cache: Folder) -> None:
        self._folder = cache.sub("endpoints")
        self._known: dict[str, tuple[files.Stamp, Listing | None]] = {}
        self.found_locally: dict[str, Listing] = {}  # by base URL

    def known(self, base_url: str) -> Listing | None:
        """Memory holds more than the disk may, until another process writes something newer."""
        name = _name(base_url)
        stamp = files.stamp(self._folder.file(name))
        if name not in self._known or self._known[name][0] != stamp:
            self._known[name] = (stamp, stamp and self._folder.peek(name, Listing))
        return self._known[name][1]

    def _remember(self, base_url: str, listing: Listing, profile: ProviderProfile) -> None:
        name = _name(base_url)
        self._folder.keep(name, _lasting(listing, profile))
        self._known[name] = (files.stamp(self._folder.file(name)), listing)

    def wants_key(self, base_url: str) -> bool:
        listing = self.known(base_url)
        return listing is not None and listing.status == 401

    def forget_refusal(self, base_url: str) -> None:
        """For when there is a new key to ask with."""
        if self.wants_key(base_url):
            with suppress(OSError):
                self._folder.file(_name(base_url)).unlink()
            del self._known[_name(base_url)]

    def due(self, base_url: str) -> bool:
        """A local server is asked every time: it may have been restarted with another window."""
        listing = self.known(base_url)
        if listing is None or urls.is_local(base_url):
            return True
        return time.time() - listing.at > (BACK_OFF_SECONDS if listing.error else FRESH_SECONDS)

    def refresh(self, endpoint: Endpoint, model: str = "", *, self_hosted: bool) -> Listing:
        listing = _ask(endpoint)
        if self_hosted and listing.status:
            local_servers.inspect(endpoint, listing, model)
        earlier = self.known(endpoint.base_url)
        if listing.error and earlier:
            listing.models, listing.server = earlier.models, earlier.server
        self._remember(endpoint.base_url, listing, endpoint.profile)
        return listing

    def look_for_local_servers(self, profile: ProviderProfile) -> None:
        def probe(port: int) -> tuple[str, Listing]:
            endpoint = Endpoint(profile, f"http://127.0.0.1:{port}/v1", timeout=1.0)
            listing = ask_models(endpoint)
            if listing.status:
                local_servers.inspect(endpoint, listing, "")
            return endpoint.base_url, listing

        answers = background.gather(probe, filter(_listening, local_servers.USUAL_PORTS))
        self.found_locally = {url: listing for url, listing in answers if listing.server}
        for url, listing in self.found_locally.items():
            self._remember(url, listing, profile)


def _listening(port: int) -> bool:
    import socket

    with socket.socket() as probe:
        probe.settimeout(0.2)
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _name(base_url: str) -> str:
    return short_hash(urls.without_v1(base_url))


def _ask(endpoint: Endpoint) -> Listing:
    profile = endpoint.profile
    if type(profile).fetch_models is ProviderProfile.fetch_models:
        return ask_models(endpoint)
    options: Json = {"base_url": endpoint.base_url, "timeout": endpoint.timeout}
    asking = background.start(
        partial(profile.fetch_models, api_key=endpoint.key or None, **options)
    )
    try:
        ids = asking.result(endpoint.timeout + 1)
        if ids is not None:
            return Listing({str(model): LiveModel() for model in ids})
        return Listing(error="the plugin could not list its models", status=0)
    except Exception as error:  # a plugin's hook may raise anything
        return Listing(error=f"the plugin's model list failed: {error!r}", status=0)


def _lasting(listing: Listing, profile: ProviderProfile) -> Listing:
    """Without the windows that are likely to be different tomorrow."""
    volatile = profile.volatile_windows or listing.server == "LM Studio"
    models = {
        name: LiveModel() if volatile or live.too_small else live
        for name, live in listing.models.items()
    }
    return replace(listing, models=models, at=0 if volatile else listing.at)
