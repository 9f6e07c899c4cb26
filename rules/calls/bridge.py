from migrator.api.sites import Api
from migrator.edit.build import call, replace
from migrator.rule import Example, Request, Rewrite, Rule, Steps

from ..result.vendor_fields import vendor_reads

rule = Rule(
    "RM106",
    "bridge",
    "A call that can move only behind Chat's shapes",
    """
    With `--bridge`, a call whose keywords cannot be traced, or whose result leaves the project, goes through the
    generated `via_responses`. It takes Chat's keywords, calls Responses, and gives back real `ChatCompletion`
    objects and chunks. A request that turns out to use a Chat-only setting still goes to Chat Completions, and
    `logging` says so once.
    """,
    Example(
        """
        def chat(**options):
            return client.chat.completions.create(**options)
        """,
        """
        def chat(**options):
            return via_responses(client).create(**options)
        """,
        options="--bridge",
    ),
)


def fits_the_bridge(request: Request) -> bool:
    site = request.site
    methods = {request.method, *(other.method.text for other in site.shares_resource)}
    return site.api is Api.CHAT and not site.accessor and methods <= {"create", "parse", "completions"}


@rule.bridges_call
def bridge(request: Request) -> Steps:
    site, dropped = request.site, sorted(request.settings.drop)
    if fits_the_bridge(request):
        options = ["drop=[" + ", ".join(f'"{name}"' for name in dropped) + "]"] if dropped else []
        options += ["only_openai=True"] if vendor_reads(request) else []
        edit = replace(site.resource, *call("via_responses", site.client, *options))
        yield Rewrite(request.node, "", [edit], "call Responses through the generated `via_responses`")
