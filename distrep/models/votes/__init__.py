"""The model of pairwise votes: Bradley and Terry's, with a reputation for each rater."""
