"""Models that users write for one replica, and the adapter that runs them as batches."""
