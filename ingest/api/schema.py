"""OpenAPI schemas from the msgspec types that the API really uses."""

from typing import Any

from msgspec import json

ERROR = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}


def schema_of(kind: Any) -> dict[str, Any]:
    """With its references written in place."""
    (schema,), named = json.schema_components([kind], ref_template="{name}")

    def inline(node: Any) -> Any:
        if isinstance(node, dict):
            return inline(named[node["$ref"]]) if "$ref" in node else {key: inline(v) for key, v in node.items()}
        return [inline(item) for item in node] if isinstance(node, list) else node

    return inline(schema)
