"""The ways to weigh ratings. `registry` lists them."""
