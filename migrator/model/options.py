"""The consents that free held calls."""

from collections.abc import Collection
from enum import StrEnum


class Option(StrEnum):
    """As written on the command line. Those that lose nothing come first, then the bridge, then the losses."""

    UPGRADE_SDK = "--upgrade-sdk"
    UPGRADE_AZURE = "--upgrade-azure"
    ASSUME_RESPONSES = "--assume-responses"
    BRIDGE = "--bridge"
    RAISE_CAPS = "--raise-caps"
    DROP_PREDICTION = "--drop prediction"
    DROP_SEED = "--drop seed"
    DROP_FREQUENCY_PENALTY = "--drop frequency_penalty"
    DROP_PRESENCE_PENALTY = "--drop presence_penalty"
    DROP_NAME = "--drop name"
    DROP_LOGIT_BIAS = "--drop logit_bias"
    DROP_STOP = "--drop stop"
    DROP_EXTRA_BODY = "--drop extra_body"
    DROP_N = "--drop n"
    BREAK_TESTS = "--break-tests"

    @classmethod
    def ordered(cls, options: Collection["Option"]) -> tuple["Option", ...]:
        return tuple(option for option in cls if option in options)

    @property
    def key(self) -> str:
        """Its name in [tool.migrate]."""
        return self.split()[0].removeprefix("--")

    @property
    def dropped(self) -> list[str]:
        return self.split()[1:]

    @property
    def is_loss(self) -> bool:
        return self not in (Option.UPGRADE_SDK, Option.UPGRADE_AZURE, Option.ASSUME_RESPONSES, Option.BRIDGE)

    @property
    def cost(self) -> str:
        return _COSTS[self]


_COSTS = {
    Option.UPGRADE_SDK: "The openai requirement rises past a major version or a bound that you set.",
    Option.UPGRADE_AZURE: "Azure clients become plain ones on the v1 endpoint, which takes no API version.",
    Option.ASSUME_RESPONSES: "You vouch that these servers have the Responses API. On one that does not, calls fail.",
    Option.BRIDGE: "Some 250 to 750 generated lines are added. A request that Responses cannot take stays on Chat.",
    Option.RAISE_CAPS: "Token caps under 16 become 16, so a reply that they cut short may get longer.",
    Option.DROP_PREDICTION: "Predicted output no longer speeds up replies.",
    Option.DROP_SEED: "Replies are no longer repeatable.",
    Option.DROP_FREQUENCY_PENALTY: "Replies may repeat their words more.",
    Option.DROP_PRESENCE_PENALTY: "Replies may keep to the same topics more.",
    Option.DROP_NAME: "The model no longer sees the names of speakers.",
    Option.DROP_LOGIT_BIAS: "Tokens are no longer favoured or banned.",
    Option.DROP_STOP: "Replies run on past the stop sequences.",
    Option.DROP_EXTRA_BODY: "The server no longer gets the fields in `extra_body`.",
    Option.DROP_N: "Each call gives one reply, however many it asks for.",
    Option.BREAK_TESTS: "Tests whose mocks cannot move fail until you repair them.",
}
