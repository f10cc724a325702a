"""Houdayer's move, one site at a time (Houdayer 2001).

Take two copies at one temperature, and a random site where they differ. Its cluster is all that bonds join to it
through such sites. Flip the cluster in both copies, which swaps it between them.

The copies agree all round the cluster, so one gains the energy that the other loses, for any couplings and fields.
The sites where they differ stay the same, so the way back is as likely. The move is therefore always accepted.
It keeps the total energy and the overlap, and so needs other moves beside it.

Without fields, the mirror image of a copy serves as well as the copy. The nearer of the two gives the better clusters.
"""

from mpt.kernels.arrays import Array, Floats
from mpt.kernels.cache import inline


@inline
def move(
    first: Array, second: Array, starts: Array, neighbours: Array, couplings: Floats, uniform: float, members: Array
) -> int:
    """Returns the cluster's size. `members` has room for every site, and begins with the cluster afterwards.

    Spins are 1 or -1, or 0 at an empty site. The couplings are in compressed rows that list each bond at both ends.
    `uniform` is a random number in [0, 1).
    """
    differing = 0
    for site in range(len(first)):
        members[differing] = site
        differing += first[site] != second[site]
    if not differing:
        return 0
    members[0] = members[int(uniform * differing)]

    # Flipping a site in one copy makes the two agree there, so it can't join twice.
    second[members[0]] = first[members[0]]
    done, size = 0, 1
    while done < size:
        site, done = members[done], done + 1
        for entry in range(starts[site], starts[site + 1]):
            other = neighbours[entry]
            if first[other] != second[other] and couplings[entry] != 0:
                second[other], members[size] = first[other], other
                size += 1
    for site in members[:size]:
        first[site] = -first[site]
    return size
