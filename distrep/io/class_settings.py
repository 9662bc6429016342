from distrep.io.settings import ClassSettings, columns_of  # noqa: F401
