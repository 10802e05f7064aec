"""The read-only HTTP API, and the room builder on top of it."""
