import ast
import subprocess
import sys
import tomllib

import pytest

from modeldeck.providers.net import VERSION
from support import ROOT

MAY_IMPORT = {
    "app": {"app", "screens", "widgets", "providers"},
    "screens": {"screens", "widgets", "providers"},
    "widgets": {"widgets", "providers"},
    "plugins": {"plugins", "providers"},
    "providers": {"providers"},
}
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_point_one_way(layer):
    for file in (ROOT / layer).rglob("*.py"):
        package = file.relative_to(ROOT).parts[:-1]
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                target = [
                    *package[: len(package) - node.level + 1],
                    *(node.module or "").split("."),
                ]
                assert target[0] in MAY_IMPORT[layer], file
            elif isinstance(node, ast.ImportFrom) and layer in ("providers", "plugins"):
                assert not node.module.startswith(("textual", "rich", "click", "modeldeck")), file


def test_every_package_is_installed():
    found = {
        ".".join(("modeldeck", *f.parent.relative_to(ROOT).parts))
        for layer in MAY_IMPORT
        for f in (ROOT / layer).rglob("*.py")
    }
    assert found | {"modeldeck"} == set(PROJECT["tool"]["setuptools"]["packages"])


def test_the_version_is_the_projects():
    assert PROJECT["project"]["version"] == VERSION


@pytest.mark.parametrize(
    "command", ["status", "models glm", "keys list", "switch glm-5 --provider zai --dry-run"]
)
def test_quick_commands_load_no_slow_library(command):
    script = f"""
import sys
from modeldeck.app.cli import cli
cli({command.split()}, standalone_mode=False)
heavy = {{"textual", "httpx", "keyring", "mcp", "aiohttp", "asyncio", "providers"}}
print(sorted(heavy & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-P", "-c", script], text=True).endswith("[]\n")
