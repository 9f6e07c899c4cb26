"""Chat tools, tool choices and output formats in their Responses shapes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

import openai

from .fields import _is_set, _known

if TYPE_CHECKING:
    from openai.types.responses import ResponseFormatTextConfigParam, ToolParam
    from openai.types.responses.response_create_params import ToolChoice


def to_tools(tools: Any, parses: bool = False) -> list[ToolParam]:
    """Convert Chat tools to Responses tools. None leaves the keyword out."""
    if not _is_set(tools):
        return cast("list[ToolParam]", openai.NOT_GIVEN)
    return [_to_tool(tool, parses) for tool in tools]


def functions_to_tools(functions: Any) -> list[ToolParam]:
    """Convert Chat's `functions` to Responses tools. None leaves the keyword out."""
    if not _is_set(functions):
        return to_tools(None)
    return to_tools({"type": "function", "function": spec} for spec in functions)


def _to_tool(tool: Any, parses: bool) -> Any:
    kind = dict(tool).get("type", "function")
    spec = dict(tool).get(kind)
    if spec is None or (parses and hasattr(spec, "model")):
        return tool  # a Responses tool, or a pydantic one for `parse` to convert
    if kind == "custom":
        custom = _known(spec, "name", "description", "format")
        if "grammar" in custom.get("format", {}):
            custom["format"] = {"type": "grammar", **custom["format"]["grammar"]}
        return {"type": kind, **custom}
    defaults = {"parameters": None, "strict": False}  # Responses defaults to strict
    function = _known(spec, "name", "description", "parameters", "strict")
    return {"type": kind, **defaults, **function, **_known(tool, "cache_control")}


def to_tool_choice(choice: Any) -> ToolChoice:
    """Convert Chat's `tool_choice` or `function_call`. None leaves the keyword out."""
    if not _is_set(choice):
        return cast("ToolChoice", openai.NOT_GIVEN)
    if isinstance(choice, str):
        return cast("ToolChoice", choice)
    flat: dict[str, Any] = {"type": "function", **dict(choice)}
    flat.update(flat.pop(flat["type"], {}))
    if "tools" in flat:
        flat["tools"] = [to_tool_choice(tool) for tool in flat["tools"]]
        return cast("ToolChoice", flat)
    # Chat also took a whole tool definition here, and read only its name.
    return cast(
        "ToolChoice", {key: flat[key] for key in ("type", "name") if key in flat}
    )


def to_format(response_format: Any) -> ResponseFormatTextConfigParam:
    """Convert Chat's `response_format` dict to the value of `text["format"]`."""
    if not _is_set(response_format):
        return {"type": "text"}
    form = dict(response_format)
    if form.get("type") != "json_schema":
        return cast("ResponseFormatTextConfigParam", _known(form, "type"))
    form.update(form.pop("json_schema", {}))
    form = _known(form, "type", "name", "schema", "description", "strict")
    if "schema" not in form:
        raise ValueError("The Responses API needs a 'schema' in a 'json_schema' format")
    return cast("ResponseFormatTextConfigParam", {"strict": False, **form})
