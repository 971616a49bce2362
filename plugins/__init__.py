"""The bundled provider profiles, written on the same API as a user's plugin.

Order matters twice: it is the order of the providers pane, and where two profiles share a
catalogue id, the first one lists its models.
"""

from importlib import import_module

for _name in """anthropic openai google openrouter deepseek zai moonshot minimax alibaba aws azure
    github opencode xai nous upstage xiaomi plain local""".split():
    import_module(f".{_name}", __package__)
