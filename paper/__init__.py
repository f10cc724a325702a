"""The tables and figures of Sabo et al., J. Chem. Phys. 128, 174109 (2008), computed afresh."""
