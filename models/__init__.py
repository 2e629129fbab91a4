"""The shipped networks with their cards, and their training."""
