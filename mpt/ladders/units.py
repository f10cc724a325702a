"""The units of tables, as multiples of Boltzmann's constant."""

import re

from scipy import constants

from mpt.errors import InputError

_PREFIXED = {"J": 1.0, "kJ": 1e3, "mJ": 1e-3, "uJ": 1e-6, "cal": constants.calorie, "kcal": 1e3 * constants.calorie}
_JOULES = _PREFIXED | {"eV": constants.eV, "meV": constants.eV / 1e3, "hartree": constants.value("Hartree energy")}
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
    return joules[words[0]] / constants.k / (constants.N_A if per else 1)
