"""The two APIs and the SDK's releases, as data."""
