"""From columns to values."""
