"""What is simulated: the interface that the round loop sees, and the models behind it."""
