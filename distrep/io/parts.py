from distrep.io.source import Layout  # noqa: F401
