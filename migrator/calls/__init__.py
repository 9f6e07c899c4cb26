"""What the traced code says about the OpenAI API: its calls, their clients, requests and results."""
