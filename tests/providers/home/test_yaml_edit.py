from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from modeldeck.providers.errors import FileError
from modeldeck.providers.home import yaml_text
from modeldeck.providers.home.data_edits import ABSENT, with_value
from modeldeck.providers.home.yaml_edit import rewrite

FILE = Path("config.yaml")
AWKWARD = [
    "no",
    "4.1",
    "a: b",
    "null",
    "~",
    "1e3",
    "0o7",
    "#x",
    "a #b",
    "- x",
    "*a",
    "&a",
    "[a]",
    "${K}",
    "",
    " x",
    "é中😀",
    "a\nb",
    "2027-01-02",
    "12:30",
    "a,b",
    "x:",
    "<<",
    "=",
]
texts = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8"), max_size=12)
names = st.sampled_from(["a", "b", "c", "model", "no", "4.1", "a: b", "é😀"])
scalars = texts | st.integers(-5, 10**7) | st.booleans() | st.none()
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=10,
)
documents = st.dictionaries(names, values, max_size=4)


def edit(text, path, value, **options):
    return rewrite(
        text, with_value(yaml_text.parse(text, FILE).settings, path, value), FILE, **options
    )


@given(
    documents,
    documents,
    st.sampled_from([False, None, True]),
    st.sampled_from([2, 4]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff"]),
)
def test_any_document_can_become_any_other(old, new, flow, indent, newline, bom):
    body = yaml.safe_dump(
        old, default_flow_style=flow, indent=indent, line_break=newline, sort_keys=False
    )
    text, moved = rewrite(f"{bom}# top 😀{newline}{body}", new, FILE)
    assert yaml_text.parse(text, FILE).settings == new
    assert text.startswith(f"{bom}# top 😀{newline}")
    assert not moved


@given(texts, st.sampled_from(["old", "'old'", '"old"']), st.sampled_from(["\n", "\r\n"]))
def test_changing_a_value_touches_nothing_around_it(model, written, newline):
    head = "# é😀\nagent: {a: 1}\nmodel:\n  default:   ".replace("\n", newline)
    tail = "   # why\n  provider: zai\n\n# end".replace("\n", newline)
    text, _ = edit(head + written + tail, ("model", "default"), model)
    assert text.startswith(head) and text.endswith(tail)
    assert yaml.safe_load(text)["model"]["default"] == model


@given(st.text(alphabet=list("ab:-#&*[]{},'\"|>!?% \n\t1"), max_size=40), texts)
def test_any_text_is_edited_rightly_or_refused(text, model):
    try:
        before = yaml_text.parse(text, FILE)
        after, _ = edit(text, ("model", "default"), model)
    except FileError:
        return
    assert yaml.load(after, yaml.CSafeLoader) == before.settings | {"model": {"default": model}}


@pytest.mark.parametrize(
    ("before", "path", "value", "after"),
    [
        ("", ("a", "b"), 1, "a:\n  b: 1\n"),
        ("# only\n", ("a",), 1, "# only\na: 1\n"),
        ("---\n# only\n", ("a",), 1, "---\n# only\na: 1\n"),
        ("a: x  # c\n", ("a", "b"), 1, "a:  # c\n  b: 1\n"),
        ("a:\n# - old\nb: 1", ("a", "c"), 2, "a:\n  c: 2\n# - old\nb: 1"),
        ("a: {}\n", ("a", "b"), 1, "a:\n  b: 1\n"),
        ("a:\n    b: 1\n", ("c", "d"), "no", 'a:\n    b: 1\nc:\n    d: "no"\n'),
        ("a: {b: 1, c: 2}\n", ("a", "b"), ABSENT, "a: {c: 2}\n"),
        ("a:\n  # about b\n  b: 1\n  c: 2", ("a", "c"), ABSENT, "a:\n  # about b\n  b: 1"),
        ("a:\n- x: 1  # one\n- x: 2\n- x: 3\n", ("a", 1), ABSENT, "a:\n- x: 1  # one\n- x: 3\n"),
        ("a:\n- x: 1\n", ("a", 1), {"x": 2, "y": 3}, "a:\n- x: 1\n- x: 2\n  y: 3\n"),
        ("a: |\n  text\n\nb: 1\n", ("a",), "x", "a: x\n\nb: 1\n"),
        ("m: {a: 1}\nm: {a: 2}\n", ("m", "a"), 3, "m: {a: 1}\nm: {a: 3}\n"),
        ("m:\n  u: 1\n  u: 2\n  v: 3\n", ("m", "u"), ABSENT, "m:\n  v: 3\n"),
        (
            "d: &d {u: 1}\nm:\n  <<: *d\n  v: 3\n",
            ("m", "u"),
            ABSENT,
            "d: &d {u: 1}\nm:\n  <<: *d\n  v: 3\n  u: null\n",
        ),
        ("m:\n  u: &u old\n  v: 1\no: *u\n", ("m", "u"), ABSENT, "m:\n  v: 1\no: old\n"),
        ("u: &u old\no: *u\n", ("u",), "new", "u: &u new\no: old\n"),
    ],
)
def test_layouts(before, path, value, after):
    assert edit(before, path, value) == (after, [])


def test_a_shared_value_takes_its_aliases_along():
    assert edit("u: &u old\no: *u\n", ("u",), "new", shared=[("u",)]) == (
        "u: &u new\no: *u\n",
        [("o",)],
    )


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: " + "[" * 101 + "]" * 101, "deeper than 100"),
        ("a: " + "[" * 200_000, "deeper|depth"),
        (LAUGHS, "expands to more"),
        ("a: &a [*a]\n", "expands to more"),
        ("a: 2027-13-45\n", "impossible date"),
        ("a: !!python/name:os.system\n", "constructor"),
        ("a: 1\n---\nb: 2\n", "another document"),
        ("a: \x00\n", "control characters"),
    ],
    ids=lambda value: value[:12],
)
def test_limits_and_oddities_are_refused_by_name(text, cause):
    with pytest.raises(FileError, match=cause):
        yaml_text.parse(text, FILE)
