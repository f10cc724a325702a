"""Building blocks for compiled code: vector words, random streams, the compile cache. No physics."""
