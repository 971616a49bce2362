import json
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeldeck.providers.catalog.model import Model, Rates
from modeldeck.providers.catalog.query import ModelIndex, QueryError, parse
from modeldeck.providers.errors import DeckError
from support import key
from support.catalogue import catalogue, row
from support.upstream import Raw


def ids(rows):
    return [each["id"] for each in rows]


def test_the_whole_catalogue_is_there_with_no_network(home):
    everything, agentic = home.json("models", "--all"), home.json("models")
    assert len(everything) >= 8944
    assert all(model["tools"] is not False and not model["hidden"] for model in agentic)
    reasons = {model["hidden"] for model in everything}
    assert reasons >= {
        "speech model",
        "embedding model",
        "image model",
        "dated preview",
        "deprecated",
        "no tool calling",
    }
    assert not any(model["context"] == 0 for model in everything)


def test_one_line_answers_the_hard_question(home):
    home.variables(ANTHROPIC_API_KEY=key("a"), GLM_API_KEY=key("z"))
    rows = home.json("models", "tools vision ctx>=200k ready sort:price")
    assert {each["provider"] for each in rows} == {"anthropic", "zai"}
    assert all(each["vision"] and each["context"] >= 200_000 for each in rows)
    prices = [each["input_price"] for each in rows]
    assert prices == sorted(prices)


@pytest.mark.parametrize(
    ("query", "provider", "model"),
    [
        ("gpt5mini", "openai-api", "gpt-5-mini"),
        ("GLM-4.5", "zai", "glm-4.5"),
        ("clsonnet55", "anthropic", "claude-sonnet-5-5"),
        ("provider:glm ctx >= 1M in<=1.4 out>4 glm-5.2", "zai", "glm-5.2"),
    ],
)
def test_the_top_row(home, query, provider, model):
    top = home.json("models", query)[0]
    assert (top["provider"], top["id"]) == (provider, model)


def test_every_word_must_match(home):
    rows = home.json("models", "sonnet bedrock")
    assert rows and all("sonnet" in each["id"] and "bedrock" in str(each).lower() for each in rows)


@pytest.mark.parametrize("query", ["ctx>lots", "in<", "sort:cheap", "x" * 501])
def test_a_bad_query_is_wrong_usage(home, query):
    home.run("models", query, code=2)


ROWS = [
    Model("a", "free-1", context=1000, rates=(Rates(0, 0),)),
    Model("b", "unknown-1"),
    Model("a", "paid-1", context=9, rates=(Rates(1, 2),)),
]


@given(
    st.lists(
        st.sampled_from(
            [
                "ctx",
                "in",
                ">=",
                "<",
                "=",
                " ",
                "1",
                "k",
                ".",
                "sort:",
                "-",
                "price",
                "provider:",
                "a",
                "free",
                "nan",
                "\ud800",
            ]
        )
        | st.text(max_size=3)
    ).map("".join)
)
def test_any_query_gives_rows_or_a_message(text):
    try:
        found = ModelIndex(ROWS).search(parse(text), ())
    except QueryError:
        return
    assert len(set(found)) == len(found) and set(found) <= set(ROWS)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("free", ["free-1"]),
        ("in<1", ["free-1"]),
        ("sort:price", ["free-1", "paid-1", "unknown-1"]),
        ("sort:-price", ["paid-1", "free-1", "unknown-1"]),
    ],
)
def test_unknown_is_neither_free_nor_cheap(query, found):
    assert [model.id for model in ModelIndex(ROWS).search(parse(query), ())] == found


def test_odd_rows_do_not_spoil_the_rest(home, monkeypatch):
    odd = {"bad": 7, "worse": {"limit": "x", "cost": [], "modalities": 3, "tool_call": True}}
    seen = {"old": row(attachment=True, modalities={}), "new": row(attachment=True)}
    monkeypatch.setenv(
        "MODELDECK_CATALOG",
        str(home.write("c.json", json.dumps(catalogue(acme=odd | seen) | {"junk": []}))),
    )
    assert {m["id"]: m["vision"] for m in home.json("models", "provider:acme")} == {
        "worse": False,
        "old": True,
        "new": False,
    }


@pytest.fixture
def mirror(serve, monkeypatch):
    server = serve()
    monkeypatch.setenv("MODELDECK_CATALOG", f"{server.root}/api.json")
    server.pages["/api.json"] = Raw(
        catalogue(zai={"glm-x": row(), "glm-y": row(), "glm-z": row()}), headers={"ETag": '"1"'}
    )
    return server


def test_a_refresh_uses_the_etag(home, mirror):
    assert home.deck.catalogs.due
    assert "glm-x" in ids(home.json("models", "--refresh"))
    assert not home.deck.catalogs.due
    mirror.pages["/api.json"] = Raw(b"", status=304)
    assert "glm-x" in ids(home.json("models", "--refresh"))
    assert mirror.seen[-1].headers["if-none-match"] == '"1"'


@pytest.mark.parametrize(
    "reply",
    [
        Raw("<html>", "text/html"),
        Raw({}),
        Raw(b""),
        Raw({"a": {"models": {}}}),
        Raw("", status=302),
        Raw("[" * 100_000),
    ],
)
def test_a_bad_reply_never_replaces_a_good_copy(home, mirror, reply, monkeypatch):
    home.deck.catalogs.refresh()
    mirror.pages["/api.json"] = reply
    later = time.time() + 7200
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(DeckError, match="not refreshed"):
        home.deck.catalogs.refresh()
    assert "glm-x" in ids(home.json("models"))
    assert not home.deck.catalogs.due
    later += 301
    assert home.deck.catalogs.due


def test_a_refresh_says_what_changed_for_your_models(home, mirror):
    chain = [{"provider": "zai", "model": model} for model in ("glm-y", "glm-z")]
    home.configure(model={"provider": "zai", "default": "glm-x"}, fallback_providers=chain)
    home.deck.catalogs.refresh()
    mirror.pages["/api.json"] = Raw(
        catalogue(
            zai={"glm-x": row(cost={"input": 3, "output": 4}), "glm-y": row(status="deprecated")}
        )
    )
    news = home.run("models", "--refresh").stderr
    assert "glm-x was repriced: $1.00 / $2.00 → $3.00 / $4.00" in news
    assert "glm-y is now deprecated" in news and "glm-z was removed" in news


def test_hermess_copy_counts_at_any_age_unless_it_is_damaged(home):
    copy = home.write("models_dev_cache.json", json.dumps(catalogue(zai={"glm-x": row()})))
    os.utime(copy, (0, time.time() - 9 * 86_400))
    assert home.deck.catalog.description == "Hermes's models.dev copy, 9 days old"
    home.write("models_dev_cache.json", "{cut")
    assert "snapshot" in home.deck.catalog.description


def test_a_live_list_is_merged_in_and_follows_its_pages(home, serve):
    server = serve()
    pages = [
        {
            "data": [{"id": "claude-new", "max_input_tokens": 300_000}],
            "has_more": True,
            "last_id": "claude-new",
        },
        {"data": [{"id": "claude-haiku-4-5", "max_input_tokens": 150_000}]},
    ]
    server.pages["/v1/models"] = lambda seen: Raw(
        pages["after_id=claude-new" in seen.headers["query"]]
    )
    home.variables(ANTHROPIC_API_KEY=key("a"), ANTHROPIC_BASE_URL=server.root)
    windows = {
        m["id"]: m["context"] for m in home.json("models", "provider:anthropic", "--refresh")
    }
    assert (windows["claude-new"], windows["claude-haiku-4-5"], windows["claude-opus-5"]) == (
        300_000,
        150_000,
        1_000_000,
    )


def test_a_provider_with_no_list_falls_back_on_its_profile(home):
    assert ids(home.json("models", "provider:nous")) == ["hermes-3-405b", "hermes-3-70b"]


def test_a_catalogue_file_under_the_tilde_can_be_refreshed(home, monkeypatch):
    home.write("api.json", json.dumps(catalogue(acme={"a1": row()})))
    monkeypatch.setenv("HOME", str(home.path))
    monkeypatch.setenv("MODELDECK_CATALOG", "~/api.json")
    listed = home.run("models", "a1", "--refresh")
    assert "acme" in listed.stdout and not listed.stderr
