"""Checks requests and replies against GitHub's OpenAPI description, and fills in replies."""

import json
from functools import cached_property
from pathlib import Path

from jsonschema import Draft4Validator

_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


class Description:
    def __init__(self, file):
        self._whole = json.loads(Path(file).read_text("utf-8"))

    def check_request(self, method, route, query, body):
        """Fails on a route, a parameter or a field that GitHub does not describe."""
        operation = self._whole["paths"][route][method]
        parameters = [self._resolve(parameter) for parameter in operation["parameters"]]
        known = {p["name"]: p["schema"] for p in parameters if p["in"] == "query"}
        for name, text in query.items():
            self._validate(known[name], int(text) if known[name].get("type") == "integer" else text)
        if body is not None:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            assert body.keys() <= schema["properties"].keys()
            self._validate(schema, body)

    def reply(self, method, route, status, given):
        """`given`, with a blank for each required field that it lacks. Fails if it is invalid."""
        described = self._resolve(self._whole["paths"][route][method]["responses"][str(status)])
        if "content" not in described:
            return given
        schema = described["content"]["application/json"]["schema"]
        body = self._fill(schema, given)
        self._validate(schema, body)
        return body

    def _resolve(self, node):
        while "$ref" in node:
            _, _, section, name = node["$ref"].split("/")
            node = self._whole["components"][section][name]
        return node

    def _fill(self, schema, given):
        schema = self._resolve(schema)
        if isinstance(given, list):
            return [self._fill(schema["items"], item) for item in given]
        if not isinstance(given, dict):
            return given
        if "oneOf" in schema:
            options = map(self._resolve, schema["oneOf"])
            return self._fill(
                next(o for o in options if given.keys() <= self._fields(o).keys()), given
            )
        fields = self._fields(schema)
        required = (name for part in self._parts(schema) for name in part.get("required", ()))
        blanks = {name: self._blank(fields[name]) for name in required if name not in given}
        return blanks | {name: self._fill(fields[name], value) for name, value in given.items()}

    def _parts(self, schema):
        return [schema, *map(self._resolve, schema.get("allOf", ()))]

    def _fields(self, schema):
        return {k: v for part in self._parts(schema) for k, v in part.get("properties", {}).items()}

    def _blank(self, schema):
        schema = self._resolve(schema)
        if "enum" in schema:
            return schema["enum"][0]
        if options := schema.get("oneOf") or schema.get("anyOf"):
            return self._blank(options[0])
        if schema.get("nullable"):
            return None
        return _BLANKS[schema["type"]] if schema.get("type") in _BLANKS else self._fill(schema, {})

    @cached_property
    def _components(self):
        return {"schemas": _with_nulls(self._whole["components"]["schemas"])}

    def _validate(self, schema, value):
        root = {"allOf": [_with_nulls(schema)], "components": self._components}
        Draft4Validator(root).validate(value)


def _with_nulls(node):
    """OpenAPI 3.0's `nullable`, as JSON Schema says it."""
    if isinstance(node, list):
        return [_with_nulls(item) for item in node]
    if not isinstance(node, dict):
        return node
    plain = {key: _with_nulls(value) for key, value in node.items()}
    return {"anyOf": [{"type": "null"}, plain]} if node.get("nullable") is True else plain
