"""The monitor behind the window, in a process of its own. Nothing in here imports Qt."""
