"""The passes over the table that follow the first count."""
