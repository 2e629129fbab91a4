"""What the user sets: side panels and dialogs."""
