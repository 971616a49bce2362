import json


def row(context=200_000, output=8000, **fields):
    usual = {
        "tool_call": True,
        "modalities": {"input": ["text"], "output": ["text"]},
        "cost": {"input": 1, "output": 2},
    }
    return usual | {"limit": {"context": context, "output": output}} | fields


def catalogue(api="https://api.acme.example/v1", **providers):
    return {
        name: {
            "name": name,
            "env": [f"{name.upper()}_API_KEY"],
            "npm": "@ai-sdk/openai-compatible",
            "api": api,
            "models": models,
        }
        for name, models in providers.items()
    }


def use_catalogue(home, monkeypatch, document):
    file = home.path.parent / "catalogue.json"
    file.write_text(json.dumps(document))
    monkeypatch.setenv("MODELDECK_CATALOG", str(file))
