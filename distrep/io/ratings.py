from distrep.io.log import RatingBatch  # noqa: F401
