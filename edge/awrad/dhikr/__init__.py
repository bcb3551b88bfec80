"""The phrases of remembrance, and counting them."""
