"""`distrep rank`: scores for items and reputations for users."""
