"""The search for ground states. Nothing here keeps detailed balance, and no sampling may use it."""
