"""`setup_cache`: what setup installs is stored once, and restored in place of running setup again."""
