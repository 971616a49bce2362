"""Ordinary slips of the hand get a message that names them, and do no harm."""

import pytest

from support import key
from support.upstream import Raw


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("swich glm-5", 2, "Did you mean switch?"),
        ("switch gtp-5 --dry-run", 1, "Did you mean gpt-5"),
        ("models provider:antropic", 1, "Did you mean anthropic"),
        ("ask caf\udce9", 1, "not UTF-8"),
        (f"ask hi --image {__file__}", 1, "not named as an image"),
        ("fallback add m1 --yes", 1, "is the main model"),
        ("providers add lab2 mylab --yes", 1, "a word, not an address"),
        ("routing task vision opus", 1, "modeldeck routing task vision claude-opus"),
        ("fallback add opus", 1, "modeldeck fallback add claude-opus"),
    ],
)
def test_a_slip_is_named(home, upstream, command, code, message):
    home.use(upstream, "m1", key("a"))
    upstream.pages["/v1/models"] = Raw({"data": [{"id": "m1", "context_length": 100_000}]})
    home.run("status", "--refresh")
    output = home.run(*command.split(), code=code).output
    assert message in output and "\n+" not in output and not upstream.asked


@pytest.mark.parametrize("before", ["add", "add zai", "remove zai"])
def test_a_key_typed_as_an_argument_is_not_repeated(home, before):
    typed = "sk-9fK2mQ7xW4pL8vN3cR6tY1hB"
    output = home.run("keys", *before.split(), typed, code=2).output
    assert "paste the key" in output and typed not in output


@pytest.mark.parametrize("line", ["GLM_API_KEY={}", 'export HF_TOKEN="{}"', "api_key: {}"])
def test_a_pasted_setting_gives_its_key(home, line):
    home.run("keys", "add", "zai", stdin=line.format(key("a")))
    assert [row["access_token"] for row in home.rows("zai")] == [key("a")]


def test_two_keys_cannot_share_a_label(home):
    home.run("keys", "add", "zai", "--label", "w", stdin=key("a"))
    home.run("keys", "add", "zai", "--label", "w", stdin=key("b"), code=1)
    home.run("keys", "add", "zai", "--label", "v", stdin=key("b"))
    home.run("keys", "rename", "zai", "v", "w", code=1)
    assert [row["label"] for row in home.rows("zai")] == ["w", "v"]


def test_a_failed_trial_leaves_the_working_model_usable(home, upstream):
    home.use(upstream, "m1", key("a"))
    upstream.script = [Raw({"error": {"message": "no access"}}, status=401)]
    home.run("try", "other", code=1)
    assert home.run("ask", "hi").output == "hello there\n"


def test_an_unknown_model_is_named(home, upstream):
    home.use(upstream, "nope", key("a"))
    upstream.script = [Raw({"error": {"message": "model not found"}}, status=404)]
    assert "nope: 404" in home.run("ask", "hi", code=1).output


@pytest.mark.parametrize("command", ["fallback", "routing"])
def test_a_broken_config_is_not_listed_as_empty(home, command):
    home.write("config.yaml", "model: 'open\n")
    assert "None yet" not in home.run(command, code=1).output


@pytest.mark.parametrize("text", ["model: [a]", "fallback_providers: foo", "providers: [a]"])
def test_the_doctor_names_a_section_of_the_wrong_shape(home, text):
    home.write("config.yaml", text)
    assert f"{text.partition(':')[0]} is not a" in home.run("doctor", code=1).output


def test_the_doctor_keeps_a_comment_that_it_moves(home):
    setting = f'export GLM_API_KEY="{key("a")}"'
    home.write(".env", f"A=1\r\n\r\n{setting}  # work\r\nB=2 # stays".encode())
    home.run("doctor", "--fix", "--yes")
    moved = f"A=1\r\n\r\n# work\r\n{setting}\r\nB=2 # stays"
    assert (home.path / ".env").read_bytes() == moved.encode()


@pytest.mark.parametrize(("typed", "word"), [("sw", "switch"), ("keys sec", "secure")])
def test_the_shell_completes(home, monkeypatch, typed, word):
    monkeypatch.setenv("_MODELDECK_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"modeldeck {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    assert home.spawn().communicate()[0] == f"plain,{word}\n"
