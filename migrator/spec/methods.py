"""Methods and functions that several rules recognise by name."""

# Of the SDK's objects.
DICT_DUMPS = ("model_dump", "to_dict", "dict")
DUMPS = (*DICT_DUMPS, "model_dump_json", "to_json", "json")

# Of `json`, pydantic and `ast`.
JSON_PARSERS = ("loads", "model_validate_json", "validate_json", "parse_raw", "literal_eval")
