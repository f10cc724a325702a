"""What users bring and take away: text, tables, matrices, the tables of an input, and safe outputs."""
