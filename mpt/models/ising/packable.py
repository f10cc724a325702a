"""Which lattices the bit-packed kernels can run. A job asks before it loads numba."""

MAX_CLASSES = 33  # they are kept on the stack
MAX_DEGREE = 64  # and so are a span's neighbours


def class_count(degree: int, field: float, regular: bool) -> int:
    """Of sites, by the cost of a flip, if the couplings have one magnitude. If `regular`, all have this degree."""
    step = 1 if regular else 2
    return step * degree + 1 if field else -(-step * degree // 2)
