"""Commands of the analyzer. Heavy imports wait until a command runs, so that `--help` is quick."""
