"""An experiment: its folder, config, state and loop."""
