"""A run's lowest state and its couplings, as text for other programs."""

from mpt.errors import InputError
from mpt.runfile import RunFile, Sample


def _sample(run: RunFile, index: int) -> Sample:
    sample = run.sample(index)
    if sample is None:
        samples = run.header.input.samples
        reason = "has not started" if 0 <= index < samples else f"is not one of 0 to {samples - 1}"
        raise InputError(f"{run.path}: sample {index} {reason}")
    return sample


def lowest_state_text(run: RunFile, index: int, minimise: bool) -> str:
    sample, header = _sample(run, index), run.header
    if not sample.lowest_state:
        raise InputError(f"{run.path}: no round has ended yet")
    energy = sample.lowest_energy
    numbers = {"energy": energy, "first_seen_at_sweep": sample.lowest_sweep, "cut": header.system.cut(energy)}
    facts = {name: f"{value:.15g}" for name, value in numbers.items() if value is not None}
    facts["complete"] = str(sample.finished).lower()
    return header.input.model.state_text(sample.lowest_state, facts, header.definition, minimise)


def couplings_text(run: RunFile, index: int) -> str:
    text = run.header.input.model.couplings_text(run.header.definition, lambda: _sample(run, index).disorder)
    if text is None:
        raise InputError(f"{run.path}: its model has no couplings to export")
    return text
