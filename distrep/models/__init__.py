"""How judgements become scores for items and reputations for users."""
