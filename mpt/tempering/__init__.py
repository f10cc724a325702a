"""Moving replicas through the ladder, and adding up what they measure. Knows no model by name."""
