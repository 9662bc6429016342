"""The screen: finds coordinated ratings of an item, and caps their weight."""
