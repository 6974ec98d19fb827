"""Users' names as they appear in paths and LaTeX keys."""

import hashlib
import re


def slug(name: str) -> str:
    """The name itself if it is plain; otherwise its plain part, and a hash to keep it unique."""
    if re.fullmatch(r"[a-z0-9][a-z0-9.+-]{0,59}", name):
        return name
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40] or "x"
    return f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
