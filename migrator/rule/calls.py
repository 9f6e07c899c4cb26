"""The API calls, with their clients, keywords and results."""

from migrator.calls.caps import tiny_caps
from migrator.calls.clients import Client, Make, clients_of, may_wrap_the_sdk
from migrator.calls.entries import Entries, Entry, call_entries, dict_entries, is_absent, literals, may_be_set
from migrator.calls.hosts import (
    AZURE_HOSTS,
    OPENAI_HOSTS,
    RETIRED_HOSTS,
    V1_PATH,
    Address,
    addresses,
    is_among,
    is_azure,
    is_on_azure,
    option_values,
)
from migrator.calls.indirect import may_be_a_twin
from migrator.calls.observers import is_harmless, observers
from migrator.calls.prefilter import CHAT_SIGNS
from migrator.calls.request import Request, Requests, Trait
from migrator.calls.result_uses import fields_read, first_change, result_uses, uses_as
from migrator.calls.shown import (
    direct_uses,
    has_default,
    is_display,
    is_displayed,
    is_only_shown,
    is_reported,
    is_sent,
    only_shows,
)
from migrator.calls.sites import ACCESSORS, METHODS, Api, sites_in
from migrator.calls.subclasses import may_be_same, stores_over_responses
from migrator.calls.types import annotations_at, retyped
from migrator.calls.walk import ResultWalk, Source
