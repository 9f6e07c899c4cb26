"""The consents that free held calls."""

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
