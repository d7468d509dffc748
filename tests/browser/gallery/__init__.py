"""`make screenshots`: every page, light and dark, wide and narrow, empty and full."""
