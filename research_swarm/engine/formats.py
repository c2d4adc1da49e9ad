"""Shows an agent the format of a hand-in, generated from the model that validates it."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import BaseModel


@cache
def describe_format(model: type[BaseModel]) -> str:
    """A JSON skeleton with types in place of values, and each field's description as a comment."""
    schema = model.model_json_schema()
    return "\n".join(_object(schema, schema.get("$defs", {}), ""))


def _object(schema: dict[str, Any], definitions: dict[str, Any], indent: str) -> Iterator[str]:
    yield "{"
    for name, field in schema["properties"].items():
        optional = "" if name in schema.get("required", ()) else "optional"
        comment = "; ".join(filter(None, (optional, " ".join(field.get("description", "").split()))))
        first, *rest = _value(field, definitions, indent + " ")
        yield f'{indent} "{name}": {first}' + ("" if rest else ",") + (f"  // {comment}" if comment else "")
        yield from rest[:-1]
        yield from (last + "," for last in rest[-1:])
    yield indent + "}"


def _value(schema: dict[str, Any], definitions: dict[str, Any], indent: str) -> list[str]:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        inner = {key: value for key, value in definitions.items() if key != name}  # a model may contain itself
        return _value(definitions[name], inner, indent) if name in definitions else [name]
    if "properties" in schema:
        return list(_object(schema, definitions, indent))
    if "anyOf" in schema:
        options = [_value(o, definitions, indent) for o in schema["anyOf"] if o.get("type") != "null"]
        return options[0] if len(options) == 1 else [" | ".join(" ".join(option) for option in options)]
    if "enum" in schema or "const" in schema:
        return [" | ".join(map(json.dumps, schema.get("enum") or [schema["const"]]))]
    if schema.get("type") == "array":
        return ("[" + "\n".join(_value(schema.get("items", {}), definitions, indent)) + ", ...]").split("\n")
    return [schema.get("type", "any")]
