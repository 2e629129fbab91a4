"""Numbers from recovered symbols."""
