"""An OAuth server made with Authlib. modeldeck's client uses another library."""

import logging
import threading
import time
from types import SimpleNamespace

import flask
import jwt
from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import ClientMixin, grants
from authlib.oauth2.rfc7636 import CodeChallenge
from authlib.oauth2.rfc8628 import (
    DeviceAuthorizationEndpoint,
    DeviceCodeGrant,
    DeviceCredentialDict,
)
from cryptography.hazmat.primitives.asymmetric import ec
from werkzeug.serving import make_server


class Client(ClientMixin):
    client_id = "deck"

    def get_client_id(self):
        return self.client_id

    def get_allowed_scope(self, scope):
        return scope or ""

    def check_redirect_uri(self, uri):
        return uri.startswith("http://127.0.0.1:")

    def check_endpoint_auth_method(self, method, endpoint):
        return method == "none"

    def check_response_type(self, kind):
        return True

    def check_grant_type(self, kind):
        return True


class OAuthServer:
    def __init__(self):
        self.decision = None  # what the user does with a device code
        self.polls, self.refreshes, self.issued = [], 0, []
        self.slow_down_once, self.lifetime, self.device_lifetime = False, 3600, 600
        self.signing_key = self.published_key = ec.generate_private_key(ec.SECP256R1())
        self.refresh_tokens, self._codes, self._nonce = set(), {}, None
        app = flask.Flask(__name__)
        app.config["OAUTH2_REFRESH_TOKEN_GENERATOR"] = True
        server = AuthorizationServer(
            app, lambda name: Client() if name == "deck" else None, self._save
        )
        server.register_endpoint(self._device_endpoint())
        server.register_grant(self._device_grant())
        server.register_grant(self._code_grant(), [CodeChallenge()])
        server.register_grant(self._refresh_grant())
        routes = {
            "/device": lambda: server.create_endpoint_response("device_authorization"),
            "/token": server.create_token_response,
            "/authorize": lambda: server.create_authorization_response(
                grant_user=self.decision or None, grant=server.get_consent_grant()
            ),
            "/.well-known/openid-configuration": lambda: {"jwks_uri": f"{self.url}/keys"},
            "/keys": lambda: {
                "keys": [
                    jwt.algorithms.ECAlgorithm.to_jwk(self.published_key.public_key(), as_dict=True)
                    | {"kid": "1"}
                ]
            },
        }
        for path, view in routes.items():
            app.add_url_rule(path, path, view, methods=["GET", "POST"])
        logging.getLogger("werkzeug").disabled = True
        self._http = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self._http.port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._http.shutdown()

    def _save(self, token, request):
        claims = {"iss": self.url, "aud": "deck", "nonce": self._nonce, "exp": time.time() + 99}
        token |= {
            "expires_in": self.lifetime,
            "id_token": jwt.encode(claims, self.signing_key, "ES256", {"kid": "1"}),
        }
        self.issued.append(token["access_token"])
        self.refresh_tokens.add(token["refresh_token"])

    def _device_endpoint(outer):
        class Endpoint(DeviceAuthorizationEndpoint):
            INTERVAL = 0.05

            def get_verification_uri(self):
                return f"{outer.url}/activate"

            def save_device_credential(self, client_id, scope, data):
                expiry = {"expires_at": time.time() + outer.device_lifetime}
                outer._codes[data["device_code"]] = DeviceCredentialDict(
                    data | expiry, client_id=client_id, scope=scope
                )

        return Endpoint

    def _device_grant(outer):
        class Grant(DeviceCodeGrant):
            def query_device_credential(self, code):
                outer.polls.append(time.monotonic())
                return outer._codes.get(code)

            def query_user_grant(self, user_code):
                return (
                    None
                    if outer.decision is None or len(outer.polls) < 3
                    else ("user", outer.decision)
                )

            def should_slow_down(self, credential):
                return outer.slow_down_once and len(outer.polls) == 1

        return Grant

    def _code_grant(outer):
        class Grant(grants.AuthorizationCodeGrant):
            TOKEN_ENDPOINT_AUTH_METHODS = ["none"]

            def save_authorization_code(self, code, request):
                data = request.payload.data
                outer._nonce = data.get("nonce")
                outer._codes[code] = SimpleNamespace(
                    code_challenge=data["code_challenge"],
                    code_challenge_method=data["code_challenge_method"],
                    get_redirect_uri=lambda: data["redirect_uri"],
                    get_scope=lambda: "",
                )

            def query_authorization_code(self, code, client):
                return outer._codes.pop(code, None)

            def delete_authorization_code(self, code):
                """Reading it has already used it up."""

            def authenticate_user(self, code):
                return "user"

        return Grant

    def _refresh_grant(outer):
        class Grant(grants.RefreshTokenGrant):
            TOKEN_ENDPOINT_AUTH_METHODS = ["none"]
            INCLUDE_NEW_REFRESH_TOKEN = True

            def authenticate_refresh_token(self, token):
                outer.refreshes += 1
                if token not in outer.refresh_tokens:
                    return None
                outer.refresh_tokens.remove(token)
                return SimpleNamespace(check_client=lambda client: True, get_scope=lambda: "")

            def authenticate_user(self, token):
                return "user"

            def revoke_old_credential(self, token):
                """Authenticating it has already used it up."""

        return Grant
