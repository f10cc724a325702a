"""What Ising and vector spins share: their input, their lattice or graph, and their disorder."""
