"""The two APIs as data."""

from migrator.spec.adapters import CHUNK_ADAPTERS
from migrator.spec.description import (
    Types,
    all_field_names,
    all_kinds,
    elements_of,
    field_names,
    field_of,
    keywords_of,
    kind_of,
    kinds_by_class,
    values_of,
)
from migrator.spec.errors import CUT_OFF_PARSE, FAILED_REPLY, USE_OF_NONE
from migrator.spec.events import HELPER_EVENTS, LAST_EVENTS, PIECE_FIELDS, REFUSAL_EVENT, TEXT_EVENT
from migrator.spec.floors import Floor, keyword_floor
from migrator.spec.frameworks import FRAMEWORKS, UNKNOWN, Entrance, Framework
from migrator.spec.mapping import (
    CAPS,
    CHAT_ONLY_HOSTS,
    CHAT_ONLY_MODELS,
    FIRST_AZURE_VERSION,
    LOGPROBS_INCLUDE,
    MIN_OUTPUT_TOKENS,
    NO_OPS,
    PART_TYPES,
    RENAMED,
    UNCHANGED,
    USAGE_NAMES,
)
from migrator.spec.methods import DICT_DUMPS, DUMPS, JSON_PARSERS
from migrator.spec.old_results import OLD_FIELDS, Slot
from migrator.spec.results import CHAT, RESPONSES, ResultPart, Shape
from migrator.spec.sdk_types import MODEL_MEMBERS, RESOURCE_MEMBERS, SDK_VERSION, TYPES
