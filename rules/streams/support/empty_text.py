"""Chat opens a stream with an empty piece of text, and Responses does not. Some code cannot tell."""

from migrator.rule.syntax import Node, variable_of


def is_joined(pieces: Node) -> bool:
    """Whether an expression is the argument of `"".join`."""
    call = pieces.parent.parent
    if not pieces.parent.is_in("Call", "args") or call["func"].text != "join":
        return False
    return any(node.string == "" for node in call["func"].children)


def ignores_empty(statement: Node, text: Node) -> bool:
    """Whether a statement has no effect when the text is empty."""
    if statement.kind == "AugAssign":
        return statement.text == "AddAssign" and statement["value"] is text
    call = text.parent.parent
    if statement.kind != "Expr" or statement["value"] is not call or call.positional != [text]:
        return False
    function = call["func"]
    if function.dotted == "print":
        ending = call.keyword("end")
        return ending is not None and ending.string == ""
    if function.text == "append" and function.kind == "Attribute" and function["value"].kind == "Name":
        return all(is_joined(read) for read in variable_of(function["value"]).reads if read.parent.text != "append")
    return function.dotted == "sys.stdout.write"
