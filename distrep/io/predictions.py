from distrep.io.inputs.predictions import CaseBatch, Kind, Predictions, canonical, open_predictions

__all__ = ["CaseBatch", "Kind", "Predictions", "canonical", "open_predictions"]
