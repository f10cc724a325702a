"""The units of tables, as multiples of Boltzmann's constant."""

import re

from mpt.errors import InputError

# Exact by the definition of the SI, apart from the hartree.
_BOLTZMANN = 1.380649e-23
_AVOGADRO = 6.02214076e23
_JOULES = {
    "J": 1.0,
    "kJ": 1e3,
    "mJ": 1e-3,
    "uJ": 1e-6,
    "cal": 4.184,
    "kcal": 4184.0,
    "eV": 1.602176634e-19,
    "meV": 1.602176634e-22,
    "hartree": 4.359744722206e-18,
}
_REDUCED = (["reduced"], ["kb"], ["k", "b"], ["r"])


def in_boltzmann(units: str) -> float:
    """One unit of heat capacity in k_B, or of energy in k_B K. A mole's unit becomes one particle's."""
    words = re.findall(r"[a-z]+", units.lower().replace("µ", "u").replace("μ", "u"))
    if words in _REDUCED:
        return 1.0
    joules = {name.lower(): value for name, value in _JOULES.items()}
    per = set(words[1:]) - {"per", "k", "atom", "molecule"}
    if not words or words[0] not in joules or not per <= {"mol", "mole", "molk"}:
        raise InputError(
            f"the units {units!r} are unknown; write reduced (for k_B = 1), or one of {', '.join(_JOULES)}, "
            "with /mol and /K where they apply, as in J/mol/K"
        )
    return joules[words[0]] / _BOLTZMANN / (_AVOGADRO if per else 1)
