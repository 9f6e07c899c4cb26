"""What is read from a whole reply."""
