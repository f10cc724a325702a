"""Ranks and messages. The only package that touches MPI."""
