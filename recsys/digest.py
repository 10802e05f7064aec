"""Short, stable names for content."""

import hashlib
import json


def digest(*parts: object) -> str:
    """Sixteen hex digits that stand for JSON-like `parts`. Order counts, in mappings too."""
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:16]
