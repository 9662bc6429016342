"""What several commands do to publish: the table of users, copies as CSV, and gates."""
