"""Where values come from and where they go, across the whole project. Nothing here knows the API."""
