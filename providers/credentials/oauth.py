"""The OAuth flows: device code (RFC 8628), and code + PKCE on a loopback redirect (RFC 8252)."""

from __future__ import annotations

import secrets
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from oauthlib.common import add_params_to_uri
from oauthlib.oauth2 import DeviceClient, WebApplicationClient

from .. import net, urls
from ..errors import DeckError
from ..profile import Login
from ..shapes import Json, as_dict, as_number, as_text, present

_BROWSER_WAIT_SECONDS = 600
_SLOW_DOWN_SECONDS = 5
_ENDINGS = {
    "access_denied": "The sign-in was declined.",
    "expired_token": "The code expired. Sign in again.",
}


class Prompt(NamedTuple):
    link: str
    code: str = ""

    def __str__(self) -> str:
        return f"Open {self.link}" + (f"\nand enter the code {self.code}" if self.code else "")


class OAuthRefusal(DeckError):
    def __init__(self, code: str, description: str = "") -> None:
        super().__init__(_ENDINGS.get(code) or f"The sign-in failed: {description or code}")
        self.code = code


def _post(url: str, form: dict[str, str]) -> Json:
    if not url.startswith("https:") and not urls.is_loopback(url):
        raise DeckError(f"{urls.display(url)} is not https, so no token is sent to it.")
    reply = net.fetch(url, form=form, timeout=15)
    answer = as_dict(reply.json())
    if error := answer.get("error"):  # GitHub reports errors with status 200
        code = as_text(error) or as_text(as_dict(error).get("code"))
        raise OAuthRefusal(code, as_text(answer.get("error_description")))
    if reply.status != 200 or not answer:
        raise DeckError(f"{urls.host(url)} answered {reply.status} without a token.")
    return answer


def _tokens(login: Login, body: str, client_id: str) -> Json:
    form = dict(parse_qsl(body)) | present(client_id=client_id, resource=login.resource)
    answer = _post(login.token_url, form)
    if not as_text(answer.get("access_token")):
        raise DeckError(f"{urls.host(login.token_url)} sent no access token.")
    return answer | {"client_id": client_id}


def device_flow(
    login: Login, client_id: str, show: Callable[[Prompt], object], stop: threading.Event
) -> Json:
    grant = _post(login.device_url, present(client_id=client_id, scope=login.scope))
    names = ("verification_uri_complete", "verification_uri", "verification_url")
    link = next(filter(None, map(grant.get, names)), "")
    show(Prompt(as_text(link), as_text(grant.get("user_code"))))
    deadline = time.monotonic() + (as_number(grant.get("expires_in")) or 900)
    interval = as_number(grant.get("interval")) or 5
    client: Any = DeviceClient(client_id)
    body = client.prepare_request_body(as_text(grant.get("device_code")))
    while not stop.wait(interval):
        if time.monotonic() > deadline:
            raise OAuthRefusal("expired_token")
        try:
            return _tokens(login, body, client_id)
        except OAuthRefusal as refusal:
            if refusal.code == "slow_down":
                interval += _SLOW_DOWN_SECONDS
            elif refusal.code != "authorization_pending":
                raise
    raise DeckError("The sign-in was cancelled.")


def code_flow(
    login: Login,
    client_id: str,
    show: Callable[[Prompt], object],
    stop: threading.Event,
    extra: Json,
) -> Json:
    client: Any = WebApplicationClient(client_id)
    verifier: str = client.create_code_verifier(64)[:128]
    state = secrets.token_urlsafe()
    nonce = secrets.token_urlsafe()
    with _Callback(state) as callback:
        redirect = f"http://127.0.0.1:{callback.server_port}{login.redirect_path}"
        parameters = extra | present(
            response_type="code",
            client_id=client_id,
            redirect_uri=redirect,
            scope=login.scope,
            resource=login.resource,
            state=state,
            nonce=nonce if login.issuer else "",
            code_challenge=client.create_code_challenge(verifier, "S256"),
            code_challenge_method="S256",
        )
        show(Prompt(str(add_params_to_uri(login.authorize_url, list(parameters.items())))))
        answer = callback.wait(stop)
    if "code" not in answer:
        raise OAuthRefusal(answer.get("error", "no code"), answer.get("error_description", ""))
    if login.registers:
        client_id = answer.get("client_id", client_id)
    body = client.prepare_request_body(answer["code"], redirect, code_verifier=verifier)
    tokens = _tokens(login, body, client_id)
    if login.issuer:
        _verify_identity(login.issuer, tokens, nonce)
    return tokens


def refresh(login: Login, client_id: str, refresh_token: str) -> Json:
    client: Any = WebApplicationClient(client_id)
    return _tokens(login, client.prepare_refresh_body(refresh_token=refresh_token), client_id)


def _verify_identity(issuer: str, tokens: Json, nonce: str) -> None:
    import jwt

    discovery = as_dict(net.fetch(f"{issuer}/.well-known/openid-configuration").json())
    published = as_dict(net.fetch(as_text(discovery.get("jwks_uri"))).json())
    token = as_text(tokens.get("id_token"))
    try:
        key_id = as_text(jwt.get_unverified_header(token).get("kid"))
        key = jwt.PyJWKSet.from_dict(published)[key_id]
        claims = jwt.decode(
            token, key, ["RS256", "ES256"], audience=tokens["client_id"], issuer=issuer, leeway=60
        )
    except (jwt.PyJWTError, KeyError) as error:
        raise DeckError(f"The ID token did not verify: {error}") from None
    if claims.get("nonce") != nonce:
        raise DeckError("The ID token belongs to another sign-in.")


class _Callback(HTTPServer):
    timeout = 0.2

    def __init__(self, state: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.state = state
        self.answer: dict[str, str] = {}

    def wait(self, stop: threading.Event) -> dict[str, str]:
        deadline = time.monotonic() + _BROWSER_WAIT_SECONDS
        while not self.answer:
            if stop.is_set() or time.monotonic() > deadline:
                raise DeckError("The sign-in was not finished.")
            self.handle_request()
        return self.answer


class _Handler(BaseHTTPRequestHandler):
    timeout = 2  # browsers open spare connections and send nothing

    def do_GET(self) -> None:
        assert isinstance(self.server, _Callback)
        answer = dict(parse_qsl(urlsplit(self.path).query))
        ours = secrets.compare_digest(answer.get("state", "").encode(), self.server.state.encode())
        self.server.answer = answer if ours else {}
        self.send_response(200 if ours else 400)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(b"You can return to modeldeck." if ours else b"Not this sign-in.")

    def log_message(self, format: str, *args: Any) -> None:
        """The request line holds the code."""
