from migrator.api.sites import Api
from migrator.rule import Example, Hold, Request, Rule, Steps

rule = Rule("RM105", "old-sdk", "A call through the 0.x SDK", "The 0.x SDK has no Responses API.", Example(""))


@rule.checks_call
def is_current(request: Request) -> Steps:
    if request.site.api is Api.OLD_CHAT:
        yield Hold(request.site.method, "This is the 0.x SDK.", "Move to the current SDK first.")
