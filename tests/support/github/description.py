"""GitHub's published descriptions of its APIs, to which the stand-in holds each request and reply."""

import functools

import graphql
import msgspec
from jsonschema import Draft4Validator

from tests.support.tools import need


class Description:
    def __init__(self, name):
        self._whole = msgspec.json.decode(need(f"github-api/{name}.json").read_bytes(), type=_Parts)
        self._resolved = {}

    @functools.cache  # noqa: B019
    def operation(self, method, template):
        return self._plain(msgspec.json.decode(self._whole.paths[template])[method.lower()])

    def schema(self, name):
        return self._plain({"$ref": f"#/components/schemas/{name}"})

    def check_request(self, method, template, query, body):
        operation = self.operation(method, template)
        known = {each["name"]: each["schema"] for each in operation.get("parameters", ()) if each["in"] == "query"}
        for name, value in query.items():
            assert name in known, f"{method} {template} has no parameter {name}"
            _validate(known[name], int(value) if known[name].get("type") == "integer" else value)
        if body is None:
            assert not operation.get("requestBody", {}).get("required"), f"{method} {template} needs a body"
            return
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        assert set(body) <= set(schema["properties"]), f"{method} {template} does not take all of {set(body)}"
        _validate(schema, body)

    def reply(self, method, template, status, given):
        """The whole reply that holds what is given. The errors that any request can get are not listed for each."""
        responses = self.operation(method, template)["responses"]
        if status >= 400:
            schema = self.schema("validation-error" if status == 422 else "basic-error")
        elif given is None:
            assert "content" not in responses[str(status)]
            return None
        else:
            schema = responses[str(status)]["content"]["application/json"]["schema"]
        whole = _completed(schema, given)
        _validate(schema, whole)
        return whole

    def _plain(self, node):
        """OpenAPI's dialect as JSON Schema, with references replaced."""
        if isinstance(node, list):
            return [self._plain(each) for each in node]
        if not isinstance(node, dict):
            return node
        if isinstance(reference := node.get("$ref"), str):
            if reference not in self._resolved:
                kind, name = reference.split("/")[2:]
                self._resolved[reference] = made = {}
                made.update(self._plain(msgspec.json.decode(self._whole.components[kind][name])))
            return self._resolved[reference]
        plain = {key: self._plain(value) for key, value in node.items() if key not in ("example", "examples")}
        return {"anyOf": [{"type": "null"}, plain], "nullable": plain} if node.get("nullable") is True else plain


class _Parts(msgspec.Struct):
    """Each part is parsed when it is first used: the whole is 13 MB."""

    paths: dict[str, msgspec.Raw]
    components: dict[str, dict[str, msgspec.Raw]]


class _Mismatch(AssertionError):
    pass


_NOTHING = object()
_EXAMPLES = {"string": "", "integer": 1, "number": 1, "boolean": False, "array": []}


def _completed(schema, given=_NOTHING):
    """What is given, with the required fields that it lacks. A field that GitHub does not have is an error."""
    if isinstance(schema.get("nullable"), dict):
        return None if given is None or given is _NOTHING else _completed(schema["nullable"], given)
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        for choice in choices:
            try:
                whole = _completed(choice, given)
            except _Mismatch:
                continue
            if Draft4Validator(schema).is_valid(whole):
                return whole
        raise _Mismatch(f"{given} is none of the described kinds")
    parts = [schema, *schema.get("allOf", ())]
    fields = {name: each for part in parts for name, each in part.get("properties", {}).items()}
    if isinstance(given, list):
        return [_completed(schema["items"], each) for each in given]
    if given is _NOTHING and not fields:
        return schema["enum"][0] if "enum" in schema else _EXAMPLES.get(schema.get("type"), {})
    if given is not _NOTHING and not (fields and isinstance(given, dict)):
        return given
    given = {} if given is _NOTHING else given
    if unknown := set(given) - set(fields):
        raise _Mismatch(f"GitHub describes no {unknown} in {schema.get('title')}")
    names = [*given, *(name for part in parts for name in part.get("required", ()))]
    return {name: _completed(fields.get(name, {}), given.get(name, _NOTHING)) for name in dict.fromkeys(names)}


def _validate(schema, value):
    for error in Draft4Validator(schema).iter_errors(value):
        raise AssertionError(f"{error.json_path}: {error.message[:300]}")


@functools.cache
def descriptions():
    """Those of github.com, and of the oldest Enterprise server that is described."""
    return Description("cloud"), Description("enterprise")


@functools.cache
def graphql_schema():
    introspection = msgspec.json.decode(need("github-api/graphql.json").read_bytes())
    return graphql.build_client_schema(introspection, assume_valid=True)
