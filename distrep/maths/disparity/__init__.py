"""How reputations differ between classes, and how they are made alike."""
