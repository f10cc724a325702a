"""The numbers that the paper prints."""

import numpy as np


def _ladder(inner):
    return np.array([0.1, *map(float, inner.split()), 10.0])


# Table I, and the two ladders that Table II adds.
LADDERS = {
    "Katzgraber et al.": _ladder("""
        1.394883 1.668180 1.871952 2.025904 2.134071 2.205451 2.255943 2.297688 2.335762 2.375000
        2.419257 2.474513 2.552927 2.686760 2.900401 3.228705 3.754932 4.617088 6.226545"""),
    "CEI-S(exact)": _ladder("""
        1.4688 1.6866 1.8373 1.9538 2.0478 2.1250 2.1879 2.2374 2.2702 2.3064
        2.3603 2.4321 2.5265 2.6473 2.8115 3.0372 3.3708 3.9414 5.1247"""),
    "CEI-S(20)": _ladder("""
        1.4635 1.6820 1.8332 1.9496 2.0433 2.1201 2.1836 2.2386 2.2883 2.3365
        2.3896 2.4518 2.5341 2.6464 2.8019 3.0220 3.3483 3.8847 4.9906"""),
    "CEI-S(4)": _ladder("""
        1.4310 1.6460 1.7980 1.9220 2.0310 2.1320 2.2270 2.3210 2.4150 2.5130
        2.6160 2.7290 2.8550 3.0010 3.1780 3.4060 3.7270 4.2390 5.2970"""),
    "ad hoc": _ladder("""
        0.807 1.250 1.514 1.650 1.850 2.000 2.100 2.221 2.300 2.500
        2.700 2.929 3.200 3.636 4.343 5.000 5.757 7.171 8.586"""),
    "geometric": np.geomspace(0.1, 10, 21),
    "equally spaced": np.linspace(0.1, 10, 21),
}
TABLE_I = list(LADDERS)[:5]

# Table II. Its heading says N0/100, but its text says that 2.2 means one in 2200, and the text is right.
N0 = dict(zip(LADDERS, (2200, 2200, 2200, 2700, 4100, 142_000, 153_000), strict=True))
