import time

import httpx
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from modeldeck.providers.credentials import oauth
from support.driving import driving
from support.oauth_server import OAuthServer
from support.upstream import Fail, Say

PLUGIN = """
from modeldeck.providers import ProviderProfile, register_provider
from modeldeck.providers.profile import Login
register_provider(ProviderProfile("acme", base_url="{api}", auth_type="oauth",
    login=Login("{url}/token", client_id="deck", {flow})))
"""


@pytest.fixture
def server(home, upstream, monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    made = OAuthServer()
    made.decision = True
    made.declare = lambda flow: home.write(
        "plugins/model-providers/acme.py",
        PLUGIN.format(api=upstream.url, url=made.url, flow=flow.format(url=made.url)),
    )
    made.declare('device_url="{url}/device"')
    home.configure(model={"provider": "acme", "default": "m1"})
    yield made
    made.close()


def test_the_device_flow_waits_and_slows_down(home, server, upstream, vault, monkeypatch):
    monkeypatch.setattr(oauth, "_SLOW_DOWN_SECONDS", 0.2)
    server.slow_down_once = True
    assert "/activate" in home.run("keys", "login", "acme").output
    assert len(server.polls) == 3 and server.polls[2] - server.polls[1] >= 0.25
    home.run("ask", "hi")
    assert upstream.keys_seen == set(server.issued)
    assert not home.files_holding(*server.issued, *server.refresh_tokens)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"decision": False}, "declined"), ({"device_lifetime": -1}, "expired")],
)
def test_denial_and_expiry(home, server, settings, message):
    vars(server).update(settings)
    assert message in home.run("keys", "login", "acme", code=1).stderr
    assert home.json("keys", "list") == []


@pytest.mark.parametrize("forged", [False, True])
def test_code_and_pkce_with_a_verified_id_token(home, server, forged):
    server.declare('authorize_url="{url}/authorize", issuer="{url}"')
    if forged:
        server.signing_key = ec.generate_private_key(ec.SECP256R1())
    with home.spawn("keys", "login", "acme") as login:
        link = httpx.URL(login.stdout.readline().split()[1])
        assert (
            httpx.get(
                link.params["redirect_uri"], params={"code": "x", "state": "wrong"}
            ).status_code
            == 400
        )
        httpx.get(link, follow_redirects=True)
        assert login.wait() == forged, login.stderr.read()
    assert len(home.json("keys", "list")) == (not forged)


def test_eight_processes_cause_one_refresh(home, server, upstream):
    server.lifetime = 0.2
    home.run("keys", "login", "acme")
    server.lifetime = 3600
    time.sleep(0.2)
    assert [process.wait() for process in [home.spawn("ask", "hi") for _ in range(8)]] == [0] * 8
    assert server.refreshes == 1 and upstream.keys_seen == {server.issued[1]}


def test_a_rejected_token_is_refreshed_once_and_a_revoked_login_is_dead(home, server, upstream):
    home.run("keys", "login", "acme")
    upstream.script = [Fail(401), Say()]
    assert "token refreshed" in home.run("ask", "hi").stderr
    server.refresh_tokens.clear()
    upstream.script = [Fail(401)]
    home.run("ask", "hi", code=1)
    assert [row["status"] for row in home.json("keys", "list")] == ["dead"]
    home.run("keys", "login", "acme")
    assert [row["status"] for row in home.json("keys", "list")] == ["ok"]


async def test_the_app_shows_the_code_and_the_link(home, server):
    server.decision = None
    async with driving() as ui:
        await ui.press("2L⏎", then="enter the code")
        server.decision = True
        await ui.see("modeldeck login")


@pytest.mark.parametrize(
    ("provider", "advice"),
    [
        ("nous", "hermes auth add nous"),
        ("copilot", "--client-id"),
        ("qwen-oauth", "Use `alibaba`"),
        ("zai", "keys add"),
    ],
)
def test_logins_that_are_not_ours_to_make(home, provider, advice):
    assert advice in home.run("keys", "login", provider, code=1).stderr
