"""The model of categorical labels."""
