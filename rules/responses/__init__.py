"""Rules for code that already calls Responses: errors from RM501, warnings from RM601."""
