"""Old settings. Another project's settings may import them, so nothing here needs Django to be set up."""

CHANNEL_LAYERS: dict[str, dict[str, str]] = {}  # the sockets no longer use one
