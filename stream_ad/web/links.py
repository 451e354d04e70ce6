"""Where the console shows things, as paths from the service's root."""

from urllib.parse import quote, urlencode


def incident_path(incident_id: str) -> str:
    return f"/incidents/{quote(incident_id, safe='')}"


def store_path(store: str, meter: str | None = None) -> str:
    """In the query, because a browser would rewrite a name such as `a/../b` in a path."""
    return "/store?" + urlencode({"store": store} | ({"meter": meter} if meter else {}))
