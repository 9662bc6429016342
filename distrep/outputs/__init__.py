"""What several commands do to publish: tables, gates and parts of a report."""
