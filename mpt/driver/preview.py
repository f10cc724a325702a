"""A dry run: what a job would do and need. It times a moment of the real work, and writes no run file."""

import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from mpt.config import Input, Source
from mpt.driver.estimate import Needs, check_fits, estimate
from mpt.driver.job import Job, Options, read_job
from mpt.kernels.arrays import Floats
from mpt.ladders import Ladder
from mpt.parallel.team import Team, world
from mpt.tempering.methods import method_of
from mpt.tempering.rates import trial_rounds

_TIMED_SECONDS = 0.3
_WRITE_RATE = 1e8  # bytes a second, which compression limits


@dataclass(frozen=True)
class Preview:
    input: Input  # resolved; without a seed if the run will draw one
    hamiltonian: str
    path: Path | None
    continues: bool
    ladder: Floats
    needs_pilot: bool  # then `ladder` is a guess, and `seconds` leaves the pilots out
    ranks: int
    needs: Needs
    seconds: float


def preview(source: Source, options: Options, ranks: int) -> Preview | None:
    """For `ranks` ranks, or for the launcher's. None on ranks other than the root."""
    team, found = world(), None
    with ExitStack() as held, team.together():
        given, path = read_job(team, source, options)
        job = Job(team, given, path, options, held)
        ranks, resolved = team.size if team.size > 1 else ranks, job.header.input

        def fitting(rungs: int) -> Needs:
            """The job may have other machines than this one, which need only hold the rank that is timed."""
            needs = estimate(resolved, job.model, job.header.system, rungs, ranks, job.paired)
            check_fits(Team(), needs)
            return needs

        fitting(resolved.ladder.rungs or 2)
        ladder, needs_pilot = _ladder(job)
        needs = fitting(len(ladder))
        if team.root:
            seconds = _seconds(job, ladder, needs, ranks) if job.pending else 0.0
            shown = given if job.draws_seed else resolved
            found = Preview(shown, job.hamiltonian, path, bool(job.stored), ladder, needs_pilot, ranks, needs, seconds)
    return found


def _ladder(job: Job) -> tuple[Floats, bool]:
    if job.header.ladder is not None:
        return job.header.ladder, False
    step, spec = job.search.next_step(), job.header.input.ladder
    if isinstance(step, Ladder):
        return step.values, False
    return (np.geomspace if spec.parameter == "temperature" else np.linspace)(
        *spec.limits, spec.rungs or len(step.values)
    ), True


def _seconds(job: Job, ladder: Floats, needs: Needs, ranks: int) -> float:
    """The time left for the busiest rank, without its waits."""
    from mpt.tempering.budget import LATER_SAMPLE
    from mpt.tempering.plan import Plan
    from mpt.tempering.simulation import Simulation

    run, rungs, samples, share = job.header.input.run, len(ladder), len(job.pending), needs.replicas
    weighted = method_of(run).weighted
    if not weighted:
        count = -(-share // run.copies)
        ladder = ladder[(2 * np.arange(count) + 1) * rungs // (2 * count)]
    warmup = trial_rounds(job.model, run) * run.sweeps_per_round
    trial = replace(run, warmup=warmup, sweeps=10**12, target_energy=None, walkers=share if weighted else None)
    weights = np.zeros(rungs) if weighted else None
    plan = Plan(job.model, job.header.system, trial, ladder, weights, 0, paired=job.paired)

    def start() -> Simulation:
        simulation = Simulation(plan, Team(), 0, job.model.disorder(0), LATER_SAMPLE)
        simulation.epoch()
        return simulation

    # A likelihood may wait for another program. Other models' processor time says more on a busy machine.
    clock = time.perf_counter if job.model.keeps_draws else time.process_time
    simulation, overhead = start(), 0.0  # which compiles
    if samples > 1:
        del simulation
        began = clock()
        (simulation := start()).save()
        overhead = clock() - began
    began, before = clock(), simulation.sweeps
    while (spent := clock() - began) < _TIMED_SECONDS:
        simulation.epoch()
    per_sweep = spent / (simulation.sweeps - before) * share / plan.replicas
    left = samples * run.total_sweeps
    if job.stored:
        left -= sum(job.stored.places[sample].sweeps for sample in job.pending if sample in job.stored.places)
    return (overhead + per_sweep * left / samples) * -(-samples // ranks) + needs.file_bytes / _WRITE_RATE
