"""`migrate explain`."""

import click

from migrator.cli.errors import ToolError, suggestion
from migrator.cli.options import complete_rule


@click.command()
@click.argument("rule", required=False, shell_complete=complete_rule)
def explain(rule: str | None) -> None:
    """Explain a rule, given by code or name, or list them all."""
    from migrator.report.rule_pages import page
    from migrator.rule.registry import all_rules

    rules = all_rules()
    if rule is None:
        width = max(len(each.name) for each in rules)
        for each in rules:
            click.echo(f"{click.style(each.code, bold=True)}  {each.name:{width}}  {each.severity:7}  {each.summary}")
        return
    known = {word: each for each in rules for word in (each.code, each.name)}
    found = known.get(rule.upper()) or known.get(rule.lower())
    if found is None:
        raise ToolError(f"There is no rule `{rule}`.{suggestion(rule, known)} `migrate explain` lists them.")
    click.echo(page(found), nl=False)
