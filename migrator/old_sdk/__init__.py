"""What a project asks of the 0.x SDK, and how the current SDK says the same."""
