"""What the traced code says about the OpenAI API: its calls, their clients and their requests."""
