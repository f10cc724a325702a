import os
from pathlib import Path

# Throwaway models would otherwise fill the user's own cache.
os.environ.setdefault("MPT_CACHE_DIR", str(Path(__file__).parents[1] / "build" / "test-cache"))
