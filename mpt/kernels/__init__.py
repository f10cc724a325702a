"""Building blocks for compiled code: arrays, vector words, random streams, memory, the compile cache. No physics."""
