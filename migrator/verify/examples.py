"""A value that fits a JSON schema."""

import math
from typing import Any

from .server.messages import Json

_FORMATS = {
    "date": "2030-01-15",
    "date-time": "2030-01-15T09:30:00Z",
    "time": "09:30:00Z",
    "duration": "PT1H",
    "email": "sample@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/sample",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
}
_FULL_DEPTH = 4  # below this only what is required is filled in, which ends a recursive schema
_MOST_DEPTH = 24


def example_of(schema: Any, variant: int = 0) -> Any:
    """Variants differ where the schema lets them. A `pattern` is met only through `examples` or a `default`."""
    return _Example(schema, variant).of(schema, 0)


class _Example:
    def __init__(self, root: Any, variant: int) -> None:
        self.root, self.variant = root, variant

    def of(self, schema: Any, depth: int) -> Any:
        if depth > _MOST_DEPTH:
            return None
        schema = self._merged(schema)
        if "const" in schema:
            return schema["const"]
        if given := _listed(schema.get("enum") or schema.get("examples")):
            return given[self.variant % len(given)]
        if options := _listed(schema.get("anyOf") or schema.get("oneOf")):
            options = sorted(options, key=lambda option: (option == {"type": "null"}) != (depth > _FULL_DEPTH))
            return self.of(options[0], depth + 1)
        kinds = _listed(schema.get("type")) or [schema.get("type")]
        match next((kind for kind in kinds if kind != "null"), "null"):
            case "null":
                return None
            case "boolean":
                return self.variant % 2 == 0
            case "integer" | "number":
                return self._number(schema)
            case "array":
                return self._array(schema, depth)
            case kind if kind == "object" or "properties" in schema:
                return self._object(schema, depth)
        return self._string(schema)

    def _merged(self, schema: Any, hops: int = 0) -> Json:
        if not isinstance(schema, dict) or hops > _MOST_DEPTH:
            return {}
        parts = _listed(schema.get("allOf"))
        if isinstance(reference := schema.get("$ref"), str):
            target = self.root
            for key in reference.split("/")[1:]:
                target = target.get(key) if isinstance(target, dict) else None
            parts = [target, *parts]
        merged: Json = {}
        for part in [*(self._merged(part, hops + 1) for part in parts), schema]:
            both = {"required": _listed(merged.get("required")) + _listed(part.get("required"))}
            if isinstance(part.get("properties"), dict):
                merged |= {**part, **both, "properties": {**merged.get("properties", {}), **part["properties"]}}
            else:
                merged |= {key: value for key, value in part.items() if key != "properties"} | both
        return merged

    def _object(self, schema: Json, depth: int) -> Json:
        properties, required = schema.get("properties", {}), schema.get("required", [])
        names = dict.fromkeys([*(properties if depth <= _FULL_DEPTH else ()), *map(str, required)])
        return {name: self.of(properties.get(name), depth + 1) for name in names}

    def _array(self, schema: Json, depth: int) -> list[Any]:
        if fixed := _listed(schema.get("prefixItems")):
            return [self.of(member, depth + 1) for member in fixed]
        usual = 1 if depth <= _FULL_DEPTH else 0
        length = min(max(_bound(schema, "minItems", 0), usual), _bound(schema, "maxItems", 1000))
        variants = (_Example(self.root, self.variant + index) for index in range(int(length)))
        return [example.of(schema.get("items"), depth + 1) for example in variants]

    def _number(self, schema: Json) -> float:
        step = _bound(schema, "multipleOf", 1) or 1
        above, below = _bound(schema, "exclusiveMinimum", -math.inf), _bound(schema, "exclusiveMaximum", math.inf)
        low, high = max(above, _bound(schema, "minimum", -math.inf)), min(below, _bound(schema, "maximum", math.inf))
        nearest = round(min(max(2 + self.variant, low), high) / step)
        candidates = [nearest * step, (nearest + 1) * step, (nearest - 1) * step]
        return next((each for each in candidates if low <= each <= high and above < each < below), (low + high) / 2)

    def _string(self, schema: Json) -> str:
        if "pattern" in schema and isinstance(schema.get("default"), str):
            return str(schema["default"])
        text = _FORMATS.get(str(schema.get("format"))) or f"sample{self.variant + 1}"
        return text.ljust(int(_bound(schema, "minLength", 0)), "x")[: int(_bound(schema, "maxLength", 10_000))]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _bound(schema: Json, key: str, default: float) -> float:
    value = schema.get(key)
    return value if isinstance(value, int | float) and not isinstance(value, bool) else default
