"""Unit vectors of two components (XY) or three (Heisenberg): H = -Σ S·J·S - Σ h·S - D Σ S_z², with each bond once."""
