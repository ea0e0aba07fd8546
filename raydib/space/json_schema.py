"""The JSON Schema of a space, in which each setting may also be a list or a range."""

from collections.abc import Mapping
from typing import Any

from raydib.space.base import Settings
from raydib.space.file import Space

_RANGE = {
    "type": "object",
    "properties": {
        "low": {"type": "number"},
        "high": {"type": "number"},
        "log": {"type": "boolean"},
        "step": {"type": "number"},
    },
    "required": ["low", "high"],
    "additionalProperties": False,
}


def json_schema(known: Mapping[str, type[Settings]]) -> dict[str, Any]:
    schema = Space.model_json_schema()
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema"
    schema["$defs"]["Range"] = _RANGE
    schema["properties"]["methods"] |= _closed({name: _method(known[name]) for name in known})
    return schema


def _method(settings: type[Settings]) -> dict[str, Any]:
    searchable = {}
    for name, value in settings.model_json_schema()["properties"].items():
        forms = [
            value,
            {"type": "array", "items": value},
            {"$ref": "#/$defs/Range"},
            {"const": "any"},
        ]
        searchable[name] = {"description": value.get("description", ""), "anyOf": forms}
    return {"type": ["object", "null"], **_closed(searchable)}


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    return {"properties": properties, "additionalProperties": False}
