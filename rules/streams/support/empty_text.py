"""Chat opens a stream with an empty piece of text, and Responses does not. Some code cannot tell."""

from migrator.rule.syntax import Node, variable_of
from migrator.rule.trace import Tracer, node_of


def is_joined(pieces: Node) -> bool:
    """Whether an expression is the argument of `"".join`."""
    call = pieces.parent.parent
    if not pieces.parent.is_in("Call", "args") or call["func"].text != "join":
        return False
    return any(node.string == "" for node in call["func"].children)


def ignores_empty(tracer: Tracer, statement: Node, text: Node) -> bool:
    """Whether a statement has no effect when the text is empty."""
    if statement.kind == "AugAssign":
        return (
            statement.text == "AddAssign" and statement["value"] is text and _only_stores(tracer, statement["target"])
        )
    call = text.parent.parent
    if statement.kind != "Expr" or statement["value"] is not call or call.positional != [text]:
        return False
    function = call["func"]
    if function.dotted == "print":
        ending = call.keyword("end")
        return ending is not None and ending.string == ""
    if function.text == "append" and function.kind == "Attribute" and function["value"].kind == "Name":
        return _is_only_joined(tracer, function["value"])
    return function.dotted == "sys.stdout.write"


def _only_stores(tracer: Tracer, target: Node) -> bool:
    """A setter runs for empty text too, and a `defaultdict` gains the key."""
    if target.kind == "Subscript":
        return not any(maker.calls("defaultdict") for maker in _makers(tracer, target["value"]))
    if target.kind != "Attribute":
        return True
    paths = tracer.workspace.showing([("setter", rf"{target.text}\s*\.\s*setter")], target.module.path)
    modules = tracer.workspace.modules(paths)
    return not any(node["value"].text == target.text for module in modules for node in module.attributes["setter"])


def _makers(tracer: Tracer, container: Node) -> list[Node]:
    return [node for node in map(node_of, tracer.origins(container)) if node and node.kind == "Call"]


def _is_only_joined(tracer: Tracer, name: Node) -> bool:
    """Whether a name is the only way to a new list, and nothing counts or looks at its items."""
    variable = variable_of(name)
    if not all(is_joined(read) for read in variable.reads if read.parent.text != "append"):
        return False
    return bool(variable.definitions) and all(
        _names_a_new_list(target) and tracer.is_read_only_by(target, variable.reads) for target in variable.definitions
    )


def _names_a_new_list(target: Node) -> bool:
    if target.parent.kind == "Tuple":
        whole, value = target.parent, target.parent.parent.get("value")
        is_pairwise = value is not None and value.kind == "Tuple" and len(value.children) == len(whole.children)
        value = value.children[whole.children.index(target)] if value and is_pairwise else None
    else:
        whole, value = target, target.parent.get("value")
    is_sole_target = whole.parent.kind == "Assign" and whole.parent.all("target") == [whole]
    return is_sole_target and value is not None and (value.kind == "List" or value.calls("list"))
