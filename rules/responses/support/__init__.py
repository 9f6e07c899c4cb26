"""What the rules for Responses code are shown."""
