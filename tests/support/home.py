import json
import subprocess
import sys
import time
from textwrap import dedent

import yaml
from click.testing import CliRunner

from modeldeck.app.cli import cli
from modeldeck.providers.deck import Deck
from modeldeck.providers.switching.mcp_tools import fingerprint

MODELDECK = [sys.executable, "-c", "from modeldeck.app.main import main; main()"]


class Home:
    """A Hermes home, and the commands that work on it."""

    def __init__(self, path):
        self.path = path
        self.config, self.env, self.auth = path / "config.yaml", path / ".env", path / "auth.json"
        path.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        file.chmod(0o600)
        return file

    def configure(self, **sections):
        self.write("config.yaml", yaml.safe_dump(sections, sort_keys=False))

    def use(self, upstream, model="m1", *keys, api_mode=None, **sections):
        """Make `upstream` the global route, as the entry `lab`, with `keys` in its pool."""
        entry = {"base_url": upstream.url} | ({"api_mode": api_mode} if api_mode else {})
        providers = {"lab": entry} | sections.pop("providers", {})
        self.configure(model={"default": model, "provider": "lab"}, providers=providers, **sections)
        if keys:
            self.pool("custom:lab", *({"access_token": k, "base_url": upstream.url} for k in keys))

    def variables(self, **values):
        self.write(".env", "".join(f"{name}={value}\n" for name, value in values.items()))

    def pool(self, name, *rows):
        store = json.loads(self.auth.read_text()) if self.auth.exists() else {"version": 1}
        usual = {"auth_type": "api_key", "source": "manual"}
        store.setdefault("credential_pool", {})[name] = [
            {"id": f"id{at + 1}", "label": f"k{at + 1}", "priority": at} | usual | row
            for at, row in enumerate(rows)
        ]
        self.write("auth.json", json.dumps(store))

    def rows(self, pool):
        return json.loads(self.auth.read_text())["credential_pool"][pool]

    def cache_tools(self, **servers):
        """Write Hermes's schema cache for servers whose command is their own name."""
        cache = {
            name: {"fingerprint": fingerprint({"command": name}), "tools": tools}
            for name, tools in servers.items()
        }
        self.write("cache/mcp_schema_cache.json", json.dumps(cache))
        return {name: {"command": name} for name in servers}

    @property
    def settings(self):
        return yaml.safe_load(self.config.read_bytes())

    @property
    def deck(self):
        return Deck()

    def run(self, *arguments, code=0, stdin=None):
        result = CliRunner().invoke(cli, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert code is None or result.exit_code == code, result.output
        return result

    def json(self, *arguments, code=0):
        return json.loads(self.run(*arguments, "--json", code=code).stdout)

    def preview(self, *arguments):
        return self.json("switch", *arguments, "--dry-run", code=None)

    def spawn(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
        return subprocess.Popen([*MODELDECK, *map(str, arguments)], text=True, **pipes | options)

    def files_holding(self, *secrets):
        """Searches modeldeck's own folders too."""
        files = (
            f for f in self.path.parent.rglob("*") if f.is_file() and "keyring" not in f.parent.name
        )
        return [file for file in files if any(s.encode() in file.read_bytes() for s in secrets)]

    def snapshot(self):
        return {file: file.read_bytes() for file in self.path.rglob("*") if file.is_file()}


def cooling(seconds, code=429):
    now = time.time()
    return {
        "last_status": "exhausted",
        "last_status_at": now - 5,
        "last_error_code": code,
        "last_error_reset_at": now + seconds,
    }


def tools(count, description_length=100):
    schema = {"type": "object", "properties": {}}
    return [
        {"name": f"t{at:03}", "description": "x" * description_length, "inputSchema": schema}
        for at in range(count)
    ]
