"""A whole job, from the input to the run file: the ladder, the samples, checkpoints and stopping."""
