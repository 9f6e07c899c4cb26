"""What is read from a stream."""
