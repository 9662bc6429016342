from distrep.io.side_tables import ProfileBatch, TitleBatch  # noqa: F401
