"""The kinds of node and the roles that a node can have in its parent: LibCST's class and field names."""

from typing import Literal

Kind = Literal[
    "Arg", "Assert", "Assign", "Attribute", "AugAssign", "Await", "BinaryOperation", "BooleanOperation", "Break",
    "Call", "ClassDef", "CompFor", "Comparison", "ComparisonTarget", "ConcatenatedString", "Continue", "Del",
    "Dict", "DictComp", "DictElement", "Ellipsis", "ExceptHandler", "Expr", "Float", "For", "FormattedString",
    "FormattedStringExpression", "From", "FunctionDef", "GeneratorExp", "Global", "If", "IfExp", "Imaginary",
    "Import", "ImportAlias", "ImportFrom", "ImportStar", "Integer", "Lambda", "List", "ListComp", "Match",
    "MatchAs", "MatchCase", "MatchClass", "MatchKeywordElement", "MatchList", "MatchMapping", "MatchMappingElement",
    "MatchOr", "MatchStar", "MatchTuple", "Module", "Name", "NamedExpr", "Nonlocal", "Param", "ParamSpec", "Pass",
    "Raise", "Return", "Set", "SetComp", "SimpleString", "Slice", "StarredDictComp", "StarredDictElement",
    "StarredElement", "Subscript", "TemplatedString", "Try", "Tuple", "TypeAlias", "TypeParam", "TypeParameters",
    "TypeVar", "TypeVarTuple", "UnaryOperation", "While", "With", "WithItem", "Yield",
]  # fmt: skip
Role = Literal[
    "", "annotation", "args", "asname", "bases", "body", "bound", "cases", "cause", "cls", "comparator",
    "comparisons", "decorators", "default", "elements", "elt", "exc", "expression", "finalbody", "for_in",
    "format_spec", "func", "guard", "handlers", "ifs", "item", "items", "iter", "key", "keywords", "kwds", "left",
    "lower", "module", "msg", "name", "names", "orelse", "param", "params", "parts", "pattern", "patterns", "rest",
    "returns", "right", "slice", "step", "subject", "target", "test", "type", "type_parameters", "upper", "value",
]  # fmt: skip
