"""From bytes to Arrow."""
