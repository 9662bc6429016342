"""Turns a run's summary into sentences, tables and charts. It computes no statistic."""
