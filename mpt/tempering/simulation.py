"""One sample's replicas on a team of ranks, advanced an epoch at a time.

No result depends on where epochs end, so their length follows the wall clock.
"""

import math
import time
from dataclasses import dataclass
from functools import partial

import numpy as np

from mpt.arrays import Array, Floats
from mpt.config import RunSpec
from mpt.errors import InputError, RunError
from mpt.kernels.step import Step
from mpt.models.base import Arrays, BatchModel, Replicas, System
from mpt.parallel.post import WAITED_NANOSECONDS, open_post
from mpt.parallel.team import Team
from mpt.seeds import Purpose, seed_for
from mpt.tempering import loop
from mpt.tempering.budget import Budget
from mpt.tempering.controls import MIN_WARMUP, Controls
from mpt.tempering.journeys import Counts, Journeys, forget
from mpt.tempering.measurements import Measurements
from mpt.tempering.neighbours import Neighbours, exchange
from mpt.tempering.rule import SCHEMES
from mpt.tempering.single_moves import sweep_by_moves
from mpt.tempering.snapshots import Snapshots
from mpt.tempering.state import Saved, State, prefixed, rows, under, whole
from mpt.tempering.tuning import TUNINGS, tuned
from mpt.tempering.walkers import change_rungs

EPOCH_SECONDS = 0.1
_RECORD_BYTES = 2**19  # an epoch's records stay in the processor's cache
_UPDATES_PER_TARGET_CHECK = 2**24


@dataclass(frozen=True)
class Plan:
    """All that decides a simulation's results, but for the sample."""

    model: BatchModel
    system: System
    run: RunSpec
    temperatures: Floats
    log_weights: Floats | None
    seed: int
    phase: int = 0

    @property
    def replicas(self) -> int:
        return self.run.replicas(len(self.temperatures))

    @property
    def resolution(self) -> float:
        """The smallest change in energy that matters, as a power of two."""
        return math.ldexp(1.0, math.frexp(max(self.temperatures[0], self.model.weakest_coupling))[1] - 11)


class Simulation:
    """Making one and `restore` involve no other rank. All else is collective."""

    def __init__(self, plan: Plan, team: Team, sample: int, disorder: Arrays, budget: Budget) -> None:
        self.plan, self.team, self._disorder = plan, team, disorder
        run, rungs = plan.run, len(plan.temperatures)
        self._own = team.share(plan.replicas)
        self._clock = np.array([0, 1, 0])
        self._reached_target = np.array(False)
        self._epoch_sweeps = 1
        self.measurements = Measurements(team, plan.model, plan.system, rungs, run.copies, budget, plan.resolution)
        self.counts = Counts.zeros(rungs)
        self.journeys = Journeys.starting_at(np.array(self._own) % rungs, rungs)
        key = (plan.phase, plan.system.sites, sample)
        self._replicas = Replicas(
            seeds=[seed_for(plan.seed, Purpose.REPLICA, *key, *divmod(index, rungs)) for index in self._own],
            disorder=disorder,
            betas=1 / plan.temperatures,
            rungs=self.journeys.rung,
            values=np.zeros((len(self._own), self.measurements.columns)),
            step_sizes=np.full(rungs, plan.model.step_size or 0.0),
            accepted=np.zeros(rungs, np.int64),
            compared=self.measurements.compared_words > 0,
            single_moves=run.single_moves,
        )
        with plan.model.blame():
            self._batch = plan.model.batch(self._replicas)
            self._controls = None
            if budget.controls and run.warmup >= MIN_WARMUP and run.target_energy is None:
                seed = partial(seed_for, plan.seed, Purpose.CONTROL, plan.system.sites)
                warmup = run.warmup_rounds * run.sweeps_per_round
                self._controls = Controls(team, plan.model, plan.system, self._replicas, warmup, seed)
        self._snapshots = Snapshots(team, rungs, run.snapshots, self._batch) if run.snapshots else None
        columns = loop.VALUES + self.measurements.columns
        self._most_rounds = max(1, _RECORD_BYTES // (8 * columns * -(-plan.replicas // team.size)))
        self._logs = loop.Logs(
            records=np.zeros((self._most_rounds * len(self._own), columns)),
            paths=np.full((len(self._own), budget.points), -1, np.int16),
            energies=np.zeros((len(self._own), budget.points)),
            visits=np.zeros(rungs, np.int64),
            lowest=np.array([np.inf, np.inf, 0, 0]),
        )
        self._restored_lowest: tuple[list[float], Arrays] | None = None
        seeds = [seed_for(plan.seed, Purpose.EXCHANGE, *key, copy) for copy in range(run.copies)]
        self._connect(np.concatenate([seed.generate_state(1, np.uint64) for seed in seeds]))

    def _connect(self, keys: Array) -> None:
        """Choose how replicas change rung, and build the loop around that."""
        plan, run, batch = self.plan, self.plan.run, self._batch
        self.post, self._deliver = open_post(self.team, plan.replicas)
        self._sweep, self._idle = batch.sweep, Step(loop.idle)
        common = (keys, self._replicas.betas, self._replicas.values, self.journeys, self.counts)
        scheme = SCHEMES.index(run.exchange)
        self._bearings: Arrays = {}
        if run.single_moves:
            timing = (self._clock, run.sweeps_per_round, plan.system.sites)
            steps = (batch.move.handle, batch.measure.handle)
            holder, started = np.zeros(plan.replicas, np.int64), np.zeros(1, np.int64)
            self._sweep = Step(sweep_by_moves, *timing, *steps, *common, holder, started)
            self._exchange = self._idle
        elif run.simulated:
            directions = self._bearings["direction"] = np.ones(len(self._own), np.int64)
            self._exchange = Step(change_rungs, scheme, *common, plan.log_weights, directions, self._own.start)
        else:
            neighbours = Neighbours.starting_with(self._own, len(plan.temperatures))
            self._bearings["neighbours"] = neighbours.holders
            self._exchange = Step(exchange, scheme, *common, neighbours, self.post, self._deliver.handle)
        self._advance = self._loop(self._sweep, batch.measure, batch.keep)

    def _loop(self, sweep: Step, measure: Step, keep: Step) -> Step:
        run = self.plan.run
        steps = loop.Steps(sweep.handle, measure.handle, keep.handle, self._exchange.handle)
        timing = (self._clock, run.sweeps_per_round, run.warmup_rounds, self._own.start, self.plan.resolution)
        return Step(loop.advance, *timing, steps, self._replicas.values, self.journeys, self.counts, self._logs)

    @property
    def sweeps(self) -> int:
        return int(self._clock[loop.SWEEPS])

    @property
    def rounds(self) -> int:
        """The rounds measured."""
        return max(self.sweeps // self.plan.run.sweeps_per_round - self.plan.run.warmup_rounds, 0)

    @property
    def finished(self) -> bool:
        return self.sweeps >= self.plan.run.total_sweeps or bool(self._reached_target)

    @property
    def waited(self) -> float:
        """The seconds that this rank has waited for its neighbours' letters."""
        return float(self.post.counts[WAITED_NANOSECONDS]) / 1e9

    def epoch(self) -> None:
        self.team.meet()  # the round loop would wait for the letters of a rank that has failed
        began, start, appointments = time.perf_counter(), self.sweeps, self._appointments()
        length = self.plan.run.sweeps_per_round
        until = min(start + self._epoch_sweeps, (start // length + self._most_rounds) * length)
        until = min(until, self.plan.run.total_sweeps, *appointments.values())
        failure = self._run_until(until)
        seconds, failed = self.team.largest(np.array([time.perf_counter() - began, failure is not None]))
        if failed:
            with self.team.together():
                if failure:
                    raise failure
        self._epoch_sweeps = max(1, min(8 * self._epoch_sweeps, int((until - start) * EPOCH_SECONDS / seconds)))
        if until > self.plan.run.warmup_rounds * length:
            self.measurements.add(self._logs.records[: self._clock[loop.LOGGED]], self.rounds)
            self._clock[loop.LOGGED] = 0
        else:
            forget(self.journeys, self.counts)
        if self._controls and appointments.get("controls") == until:
            self._controls.check(until)
        if appointments.get("tuning") == until:
            self._tune()
        if self._snapshots and appointments.get("snapshot") == until:
            self._snapshots.take(self.rounds, self.journeys.rung)
        if appointments.get("target") == until:
            self._check_target()

    def _appointments(self) -> dict[str, int]:
        """The next sweep at which each thing is due that the input, not the wall clock, must decide."""
        run = self.plan.run
        now, due = self.sweeps // run.sweeps_per_round, {}

        def next_multiple(rounds: int) -> int:
            return (now // max(rounds, 1) + 1) * max(rounds, 1)

        if now < run.warmup_rounds:
            due["measuring"] = run.warmup_rounds
            if self.plan.model.step_size:
                due["tuning"] = min(next_multiple(run.warmup_rounds // TUNINGS), run.warmup_rounds)
        if self._snapshots:
            due["snapshot"] = run.warmup_rounds + self._snapshots.next_due(self.rounds)
        if run.target_energy is not None:
            updates = self.plan.system.sites * self.plan.replicas * run.sweeps_per_round
            due["target"] = next_multiple(min(_UPDATES_PER_TARGET_CHECK // updates, 1000))
        check = self._controls and self._controls.next_check(self.sweeps)
        return {name: rounds * run.sweeps_per_round for name, rounds in due.items()} | (
            {"controls": check} if check else {}
        )

    def _run_until(self, until: int) -> Exception | None:
        try:
            with self.plan.model.blame():
                if self._controls:
                    self._controls.advance(self.sweeps, until)
                self._advance(until)
            self._check_resolution()
        except (InputError, RunError) as error:
            # Neighbours wait for this rank's letters. Go through the motions, and tell all ranks after.
            self._replicas.values[:] = 0
            self._loop(self._idle, self._idle, self._idle)(until)
            return error
        return None

    def _check_resolution(self) -> None:
        lowest = self._logs.lowest[loop.ENERGY]
        if self.rounds and math.ulp(lowest) > self.plan.resolution:
            raise InputError(
                f"the model's energy is about {lowest:.3g}, where double precision moves in steps of "
                f"{math.ulp(lowest):.3g}: too coarse for T = {self.plan.temperatures[0]:.4g}. Take the constant "
                "term out of the energy, or make the largest weights smaller"
            )

    def _tune(self) -> None:
        run, replicas = self.plan.run, self._replicas
        accepted, visits = self.team.total(np.stack([replicas.accepted, self._logs.visits]))
        attempted = visits * run.sweeps_per_round * self.plan.system.sites
        late = 2 * self.sweeps > run.warmup
        replicas.step_sizes[:] = tuned(replicas.step_sizes, accepted, attempted, late, self.plan.model.max_step_size)
        replicas.accepted[:] = self._logs.visits[:] = 0

    def _check_target(self) -> None:
        target = self.plan.run.target_energy
        assert target is not None
        reached = self._logs.lowest[loop.ENERGY] <= target + min(1e-12 * abs(target), self.plan.resolution)
        self._reached_target[...] = self.team.largest(np.array([float(reached)]))[0]

    def _by_replica(self) -> Arrays:
        series = {"path": self._logs.paths, "path_energy": self._logs.energies} if self._logs.paths.size else {}
        return prefixed("replica", self.journeys._asdict() | self._bearings) | series

    def _by_rung(self) -> Arrays:
        return self.measurements.by_rung | (self._snapshots.arrays if self._snapshots else {})

    def _summed(self) -> Arrays:
        tuning = {"accepted": self._replicas.accepted, "visits": self._logs.visits}
        return prefixed("exchange", self.counts._asdict()) | prefixed(
            "tuning", tuning if self.plan.model.step_size else {}
        )

    def _common(self) -> Arrays:
        clock = {"sweeps": self._clock[loop.SWEEPS, ...], "path_stride": self._clock[loop.STRIDE, ...]}
        step_sizes = {"step_size": self._replicas.step_sizes} if self.plan.model.step_size else {}
        return clock | {"reached_target": self._reached_target} | step_sizes | self.measurements.common

    def save(self) -> State:
        """This rank's share of the results and of all that `restore` needs. The arrays are not copies."""
        stacked, rungs = self._batch.states(len(self._own)), len(self.plan.temperatures)
        state = rows(self._by_replica() | prefixed("state", stacked), self._own, self.plan.replicas)
        state |= rows(self._by_rung(), self.team.share(rungs), rungs)
        state |= self._controls.save() if self._controls else {}
        totals = {name: self.team.total(values) for name, values in self._summed().items()}
        if self.team.root:
            state |= whole(totals | self._common() | prefixed("disorder", self._disorder))
        lowest = self._logs.lowest.tolist()
        _, holder = min(self.team.gather((_precedence(lowest), self.team.rank)))
        if holder == self.team.rank:
            state |= whole({"lowest": self._logs.lowest} | prefixed("lowest", self._lowest_state()))
        return state

    def _lowest_state(self) -> Arrays:
        if self._restored_lowest and self._restored_lowest[0] == self._logs.lowest.tolist():
            return self._restored_lowest[1]
        return self._batch.kept() if np.isfinite(self._logs.lowest[loop.ENERGY]) else self._batch.configuration(0)

    def restore(self, saved: Saved) -> None:
        own, rungs = self._own, self.team.share(len(self.plan.temperatures))
        for arrays, share in (self._by_replica(), own), (self._by_rung(), rungs):
            for name, values in arrays.items():
                values[...] = saved[name][share.start : share.stop]
        for name, values in (self._common() | (self._summed() if self.team.root else {})).items():
            values[...] = saved[name][...]
        self._batch.restore_all({name: values[own.start : own.stop] for name, values in under("state", saved).items()})
        if "control_sweeps" not in saved:  # format 1 has none
            self._controls = None
        if self._controls:
            self._controls.restore(saved)
        self._logs.lowest[:] = saved["lowest"][...]
        if self.team.root:
            lowest = {name: values[...] for name, values in under("lowest", saved).items()}
            self._restored_lowest = self._logs.lowest.tolist(), lowest


def _precedence(lowest: list[float]) -> tuple[float, ...]:
    """Of equal energies the earliest counts, then the first replica's: what a single rank would keep."""
    return lowest[loop.RANKED], lowest[loop.SWEEP], lowest[loop.HOLDER]
