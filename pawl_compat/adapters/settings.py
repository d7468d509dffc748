"""Old settings. Another project's settings may import them, so nothing here needs Django to be set up."""

CHANNEL_LAYERS: dict[str, dict[str, str]] = {}  # the sockets no longer use one


def require_program(whole: object, own: object, folder: object) -> None:
    """It refused an experiment with only a tier, which now draws that tier's routes."""
