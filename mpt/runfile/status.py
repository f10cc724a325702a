"""How far a run has come, as of its last checkpoint."""

from dataclasses import dataclass
from pathlib import Path

from mpt.runfile.lock import in_use
from mpt.runfile.read import open_run


@dataclass(frozen=True)
class Status:
    complete: bool
    running: bool
    stage: str  # "pilot", "warm-up" or "measurement"
    sweeps_done: int  # summed over the samples, with their warm-ups
    sweeps_total: int
    samples_done: int
    samples: int
    missing: list[str]  # side files whose samples must be run again
    seconds: float
    seconds_left: float | None
    may_end_early: bool  # at a target
    # The latest job's
    sweeps_per_second: float
    updates_per_second: float
    ranks: int
    waiting_share: float
    checkpoint_seconds: float
    saved_at: float


def read_status(path: Path) -> Status:
    running = in_use(path)
    with open_run(path) as run:
        given, timing, done = run.header.input, run.timing, run.sweeps_done
        pending = run.unfinished(given.samples, given.run.total_sweeps)
        started = [run.places[sample].sweeps for sample in pending if sample in run.places]
        left, rate = len(pending) * given.run.total_sweeps - sum(started), timing["sweeps_per_second"]
        warm = not pending or any(place.sweeps > given.run.warmup for place in run.places.values())
        return Status(
            complete=run.merged and not (pending or running),
            running=running,
            stage="pilot" if run.header.ladder is None else "measurement" if warm else "warm-up",
            sweeps_done=done,
            sweeps_total=done + left,
            samples_done=given.samples - len(pending),
            samples=given.samples,
            missing=list(map(str, run.missing)),
            seconds_left=left / rate if rate else None,
            may_end_early=given.run.has_target,
            **timing,  # type: ignore[arg-type]
        )
