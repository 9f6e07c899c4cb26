from migrator.rule import Example, Hold, Rule, Steps
from migrator.rule.project import Upkeep, display
from migrator.rule.spec import Floor, keyword_floor

from .support.call import CALL, Call

rule = Rule(
    "RM557",
    "old-pin",
    "The project pins an SDK that is too old for this call",
    """
    `client.responses` came with openai 1.66.0, and some keywords later. An older SDK raises an `AttributeError` or a
    `TypeError`. A range that also allows a later version draws nothing. It is a warning if only a lock or a compiled
    file names the SDK, since that may be out of date.
    """,
    Example(
        """
        client.responses.create(model="gpt-5.5", input="Hi", store=False, safety_identifier="7")
        """,
        files={"requirements.txt": "openai==1.70.0\n"},
        mended="""
        client.responses.create(model="gpt-5.5", input="Hi", store=False, extra_body={"safety_identifier": "7"})
        """,
    ),
)


@rule.on(CALL)
def pinned(call: Call) -> Steps:
    sdk, path = call.request.requests.sdk, call.node.module.path
    needs = [(call.request.site.resource, "Responses", str(Floor.RESPONSES))]
    for entry in call.keywords(*call.request.entries.keys):
        needs.append((entry.holder, f"`{entry.key}`", keyword_floor(entry.key, in_helper=False)))
    for node, feature, floor in needs:
        if floor and (pins := sdk.below(path, floor)):
            pin = min(pins, key=lambda pin: pin.upkeep.value)
            message = f"{feature} needs openai {floor}, and {display(pin.place.path)} has `{pin}`"
            is_unsure = all(one.upkeep is Upkeep.GENERATED for one in sdk.pins(path))
            way_round = "" if floor == Floor.RESPONSES else ", or pass it in `extra_body`"
            yield Hold(node, message, f"Require and install `openai>={floor}`{way_round}.", is_warning=is_unsure)
            return
