"""The simulated bench: an optical link and the instruments that watch it."""
