"""The tables and figures of Sabo, Meuwly, Freeman and Doll, J. Chem. Phys. 128, 174109 (2008), computed afresh."""
