"""Regroups a log, through scratch, into the packed blocks that every later pass reads."""
