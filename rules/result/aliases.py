from migrator.rule import ClaimedReads, Example, Rewrite, Rule, Steps
from migrator.rule.edit import Edit, Removal, Splice, owns_lines, replace
from migrator.rule.syntax import Node, assigned_name, awaited, frame_of, variable_of

rule = Rule(
    "RM310",
    "aliases",
    "A name for the choice or the message would only repeat the Response",
    """
    `message = response.choices[0].message` would become `message = response`. Where the two names surely hold
    the same Response at every use, `fix` takes the line out and uses the first name. Where the call's own statement
    gives the Response a name such as `message` or `choice`, which no other file reads, that becomes `response`.
    """,
    Example(
        """
        response = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        message = response.choices[0].message
        print(message.content)
        """,
        """
        response = client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        print(response.output_text)
        """,
    ),
)


@rule.tidies
def inline(claimed: ClaimedReads) -> Steps:
    roots: dict[Node, Node] = {}  # a read of an alias that is gone, and the name that stands in for it
    for node in sorted(claimed.same_as, key=lambda node: node.start):
        alias, written = assigned_name(node), claimed.shrunk(node)
        root = roots.get(written, written)
        if alias is None or root.kind != "Name" or not owns_lines(alias.parent) or alias.parent.get("annotation"):
            continue
        variable = variable_of(alias)
        reads = variable.reached_by(alias)
        is_private = claimed.request.tracer.is_read_only_by(alias, reads) and variable.scope is frame_of(alias)
        if is_private and all(variable.reaching(read) == [alias] and _agrees(root, alias, read) for read in reads):
            edits: list[Edit] = [Removal(alias.parent), *(replace(read, root.text) for read in reads)]
            roots |= dict.fromkeys(reads, root)
            claimed.same_as |= dict.fromkeys(reads, root)
            yield Rewrite(alias.parent, f"`{alias.text}` would only repeat `{root.text}`", edits, "take it out")


@rule.tidies
def rename_the_result(claimed: ClaimedReads) -> Steps:
    request = claimed.request
    named = {claimed.shrunk(node): name for node in claimed.same_as if (name := assigned_name(node))}
    name = named.get(awaited(request.node))
    if name is None or request.parses or name.text.rpartition("_")[2] not in ("message", "msg", "choice"):
        return
    variable, frame = variable_of(name), frame_of(name)
    is_taken = any(frame.contains(node) for node in name.module.names["response"])
    has_rival = sum(frame.contains(other.node) for other in request.requests.starting_in(name.module)) > 1
    if is_taken or has_rival or variable.definitions != [name] or variable.scope is not frame:
        return
    # `inline` may spell the old name in place of an alias, and a use that no rule claims may show it.
    is_plain = {read.base for read in claimed.reads}.difference(named).issuperset(variable.reads)
    if is_plain and request.tracer.is_read_only_by(name, variable.reads):
        yield Rewrite(name, "", [replace(node, "response") for node in (name, *variable.reads)])


def _agrees(root: Node, alias: Node, read: Node) -> bool:
    """Whether the root's name still has, at a read of the alias, the value that it had at the assignment."""
    variable, statement = variable_of(root), alias.parent
    frame = frame_of(alias)
    is_shadowed = any(
        variable_of(node) is not variable for node in root.module.names[root.text] if frame.contains(node)
    )
    is_set_elsewhere = any(frame_of(node) is not variable.scope for node in variable.definitions)
    if frame_of(read) is not frame or is_shadowed or is_set_elsewhere:
        return False
    block = statement.siblings
    later = next((node for node in block if node.start > statement.start and node.contains(read)), None)
    if later:
        if read.enclosing("GeneratorExp") and len(variable.definitions) > 1:  # it may run much later
            return False
        end = later.end if later.get("body") else read.start
        return not any(
            statement.end <= node.start < end and not (node.parent is read.statement and node.parent.kind == "Assign")
            for node in variable.definitions
        )
    # Elsewhere, as after a loop: the two must always be set together.
    earlier = block[: block.index(statement)]
    steps = [node for node in earlier if any(node.end > found.start for found in variable.definitions)]
    is_straight = all(node.kind == "Assign" for node in steps) and (len(steps) < 2 or not alias.enclosing("Try"))
    return len(variable.definitions) == 1 and variable.definitions[0].statement in earlier and is_straight


@rule.tidies
def without_parentheses(claimed: ClaimedReads) -> Steps:
    """`reply = (await call).choices[0].message` no longer needs them."""
    for node in claimed.same_as:
        left = claimed.shrunk(node)
        is_in_parentheses = (left.lo, left.hi) == (left.start - 1, left.end + 1)
        if left.kind == "Await" and is_in_parentheses and node.parent.is_a("Assign", "Return"):
            yield Rewrite(node, "", [Splice(left, left.lo, left.start, ()), Splice(left, left.end, left.hi, ())])
