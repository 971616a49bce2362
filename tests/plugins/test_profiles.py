import pytest

from modeldeck.providers import ProviderProfile, get_provider_profile, list_providers
from modeldeck.providers.deck import Deck
from support import key

PLUGIN = """
from providers import register_provider
from providers.base import ProviderProfile
print("noise")
register_provider(ProviderProfile(name={name!r}, base_url={url!r},
    env_vars=("ACME_API_KEY",), aliases=("ac",), from_a_later_hermes=1))
"""


def plugin(home, path, name="acme", url="https://a.example/v1"):
    home.write(f"plugins/model-providers/{path}", PLUGIN.format(name=name, url=url))


def listed(home, *flags):
    return {row["name"]: row for row in home.json("providers", *flags)}


def test_no_two_profiles_claim_a_name():
    names = [name for profile in list_providers() for name in (profile.name, *profile.aliases)]
    assert len(names) == len(set(names)) and len(list_providers()) >= 50


def test_every_catalogue_id_exists(home):
    assert {p.models_dev_id for p in list_providers()} - {""} <= home.deck.catalog.sellers.keys()


def test_openai_means_openai():
    assert get_provider_profile("OpenAI").get_hostname() == "api.openai.com"


def test_fetch_models_asks_the_endpoint(upstream):
    assert ProviderProfile("x", base_url=upstream.url).fetch_models(api_key=key("a")) == [
        "m1",
        "m2",
        "small",
    ]
    assert upstream.keys_seen == {key("a")}


def test_the_last_writer_wins(home):
    plugin(home, "acme/__init__.py", url="https://folder.example/v1")
    plugin(home, "a_single.py", url="https://file.example/v1")
    plugin(home, "mine/__init__.py", name="zai")
    plugin(home, "_ignored/__init__.py", name="ignored")
    found = listed(home)
    assert (found["acme"]["base_url"], found["acme"]["origin"]) == (
        "https://file.example/v1",
        "plugin",
    )
    assert found["zai"]["origin"] == "override" and "ignored" not in found
    assert listed(home, "--no-plugins")["zai"]["origin"] == "bundled"
    assert home.deck.registry.get("acme").from_a_later_hermes == 1


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("raise SystemExit(3)", "SystemExit"),
        ("def (", "SyntaxError"),
        ("from hermes_cli.auth import x", "needs Hermes's internals"),
        ("register_provider(ProviderProfile(name=3))", "must be text"),
    ],
)
def test_a_broken_plugin_is_reported_and_leaves_nothing(home, ending, cause):
    home.write(
        "plugins/model-providers/bad/__init__.py", PLUGIN.format(name="half", url="") + ending
    )
    plugin(home, "good/__init__.py")
    assert cause in home.run("providers").stderr
    assert "acme" in listed(home) and "half" not in listed(home)


def test_two_homes_share_nothing(home):
    for profile, root in (("one", "profiles/one/"), ("two", "profiles/two/")):
        home.write(
            f"{root}plugins/model-providers/acme/where.py", f"URL = 'https://{profile}.example'"
        )
        home.write(
            f"{root}plugins/model-providers/acme/__init__.py",
            "import providers\nfrom .where import URL\n"
            "providers.get_provider_profile('zai').base_url = URL\n",
        )
    urls = [Deck(profile).registry.get("zai").base_url for profile in ("one", "two", "default")]
    assert urls == ["https://one.example", "https://two.example", "https://api.z.ai/api/paas/v4"]


def test_an_entry_point_loads_only_when_enabled(home, tmp_path, monkeypatch):
    home.write("../site/acme_plugin.py", PLUGIN.format(name="acme", url="https://a.example"))
    home.write("../site/acme-1.dist-info/METADATA", "Name: acme\nVersion: 1\n")
    home.write(
        "../site/acme-1.dist-info/entry_points.txt", "[hermes_agent.plugins]\nacme = acme_plugin\n"
    )
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert "acme" not in listed(home)
    home.configure(plugins={"enabled": ["acme"]})
    assert "acme" in listed(home) and "acme" in listed(home)


def test_the_starter_plugin_works_as_written(home):
    home.run("providers", "new", "acme")
    home.variables(ACME_API_KEY=key("a"))
    assert home.json("switch", "acme-large")["to"]["base_url"] == "https://api.acme.example/v1"
    home.run("providers", "new", "acme", code=1)


def test_a_plugins_protocol_is_spelled_out_for_hermes(home):
    home.write(
        "plugins/model-providers/acme.py",
        PLUGIN.format(name="acme", url="https://a.example").replace(
            "aliases=", "api_mode='anthropic_messages', aliases="
        ),
    )
    home.variables(ACME_API_KEY=key("a"))
    home.run("switch", "x", "--provider", "ac", "--global", "--yes")
    assert home.settings["model"] == {
        "default": "x",
        "provider": "acme",
        "api_mode": "anthropic_messages",
    }


def test_your_entries_come_before_aliases(home):
    home.configure(
        providers={"glm": {"base_url": "https://mine.example/v1"}},
        custom_providers=[{"name": "My Box", "base_url": "https://box.example/v1"}],
    )
    assert home.preview("x", "--provider", "glm")["to"]["base_url"] == "https://mine.example/v1"
    assert home.preview("x", "--provider", "my box")["to"]["provider"] == "custom:my-box"
