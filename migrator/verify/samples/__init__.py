"""Files of real Chat requests: reading, recording, replaying, and sending to a real endpoint."""
