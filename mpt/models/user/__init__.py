"""Models that users write for one replica, and the adapter that runs them as batches."""

from mpt.models.user.load import load_model
from mpt.models.user.model import Model

__all__ = ["Model", "load_model"]
