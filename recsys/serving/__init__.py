"""The versioned store that a website reads."""
