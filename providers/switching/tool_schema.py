"""An MCP input schema in the shape that Hermes sends it, which strict backends also need."""

from typing import Any

from ..shapes import Json, as_dict, as_list, is_dict, is_list, without

_SCHEMA_MAPS = ("properties", "patternProperties", "$defs")
_LITERALS = ("required", "enum", "examples", "const")
_ANNOTATIONS = ("title", "description", "default", "examples")
_NOT_AT_THE_TOP = ("allOf", "anyOf", "oneOf", "enum", "not")
_DEEPEST = 64


def as_sent(schema: object) -> Json:
    top = without(_simplify(as_dict(schema), 0), *_NOT_AT_THE_TOP)
    return top | {"type": "object", "properties": as_dict(top.get("properties"))}


def hermes_surplus(node: Any, written: str) -> int:
    """Characters that Hermes adds by mistaking a parameter named `properties` for the keyword."""
    untyped = written.count('"properties":') > written.count('"type":"object"')
    if not untyped and '"required":{' not in written:  # nearly always, and it spares the walk
        return 0
    return _mistaken_maps(node) * len(',"type":{"type":"object","properties":{}}')


def _mistaken_maps(node: Any) -> int:
    names = as_dict(as_dict(node).get("properties"))
    children = [*names.values(), *as_list(node), *without(as_dict(node), "properties").values()]
    mistaken = "type" not in names and ("properties" in names or "required" in names)
    return mistaken + sum(map(_mistaken_maps, children))


def _simplify(node: Any, depth: int) -> Any:
    if depth > _DEEPEST or not (is_dict(node) or is_list(node)):
        return node
    if is_list(node):
        return [_simplify(item, depth + 1) for item in node]
    schema: Json = {}
    for name, value in node.items():
        name = "$defs" if name == "definitions" else name
        if name in _SCHEMA_MAPS and as_dict(value):
            value = {key: _simplify(each, depth + 1) for key, each in value.items()}
        elif name not in _LITERALS:
            value = _simplify(value, depth + 1)
        schema[name] = value
    return _completed(_without_null(schema))


def _without_null(schema: Json) -> Json:
    """A choice between X and null becomes X with a `nullable` hint."""
    if types := as_list(schema.get("type")):
        real = [name for name in types if name != "null"] or ["null"]
        options = [{"type": name} for name in real]
        del schema["type"]
        schema |= options[0] if len(options) == 1 else {"anyOf": options}
        return schema | ({"nullable": True} if len(real) < len(types) else {})
    for union in ("anyOf", "oneOf"):
        options = as_list(schema.get(union))
        real = [option for option in options if as_dict(option).get("type") != "null"]
        if len(real) == 1 < len(options):
            notes = {name: schema[name] for name in _ANNOTATIONS if name in schema}
            return notes | {"nullable": True} | as_dict(real[0])
    return schema


def _completed(schema: Json) -> Json:
    if isinstance(reference := schema.get("$ref"), str):
        schema["$ref"] = reference.replace("#/definitions/", "#/$defs/")
        schema.pop("default", None)
    if not schema.get("type") and ("properties" in schema or "required" in schema):
        schema["type"] = "object"
    if schema.get("type") == "object":
        properties = schema["properties"] = as_dict(schema.get("properties"))
        named = as_list(schema.pop("required", None))
        if required := [name for name in named if isinstance(name, str) and name in properties]:
            schema["required"] = required
    return schema
