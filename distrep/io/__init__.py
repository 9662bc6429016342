"""Turns the files and tables that users have into batches with a known meaning.

`inputs` stands on `meanings`, that on `formats`, and all three on the modules here.
"""
