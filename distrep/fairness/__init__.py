"""Rates, intervals and indices by class, for audits and rankings alike."""
