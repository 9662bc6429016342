"""The sentences, tables and charts that describe an audit."""
