"""One sample's replicas on a team of ranks, advanced an epoch at a time.

No result depends on where epochs end, so their length follows the wall clock.
"""

import time
from dataclasses import replace

import numpy as np

from mpt.errors import InputError, RunError
from mpt.kernels.seeds import Purpose, seed_for
from mpt.kernels.step import Step
from mpt.models.base import SWEEP, Arrays, Mix
from mpt.parallel.team import Team
from mpt.tempering import loop
from mpt.tempering.budget import Budget
from mpt.tempering.controls import CONTROLS, Controls, has_controls
from mpt.tempering.correlations import Correlations
from mpt.tempering.journeys import EXCHANGE_COUNTS, JOURNEYS, TRACES, Counts, Journeys, Walk, forget
from mpt.tempering.lowest import Lowest
from mpt.tempering.measurements import Measurements
from mpt.tempering.methods import Engine, method_of
from mpt.tempering.plan import CLOCK, DISORDER, Plan
from mpt.tempering.rates import MoveRates, can_tune
from mpt.tempering.rule import SCHEMES
from mpt.tempering.saved import Held, Part, Saved, State
from mpt.tempering.snapshots import Snapshots
from mpt.tempering.states import CONFIGURATIONS, STREAMS, States
from mpt.tempering.tally import VALUES
from mpt.tempering.tuning import Tuning

EPOCH_SECONDS = 0.1
_RECORD_BYTES = 2**19  # an epoch's records stay in the processor's cache


class Simulation:
    """Making one and `restore` involve no other rank. All else is collective."""

    def __init__(self, plan: Plan, team: Team, sample: int, disorder: Arrays, budget: Budget) -> None:
        self.plan, self.team = plan, team
        run, rungs, own = plan.run, len(plan.ladder), team.share(plan.replicas)
        key, method = (plan.phase, plan.system.sites, sample), method_of(run)
        self._clock, self._epoch_sweeps = np.array([0, 1, 0]), 1
        journeys, self.counts = Journeys.starting_at(np.array(own) % rungs, rungs), Counts.zeros(rungs)
        self.measurements = Measurements(team, plan, budget, disorder)
        seeds = [seed_for(plan.seed, Purpose.REPLICA, *key, *divmod(index, rungs)) for index in own]
        words = self.measurements.compared_words
        replicas = plan.model.replicas(seeds, disorder, plan.ladder, journeys.rung, words, method.local_move)
        if method.local_move == SWEEP:
            mix = Mix(run.clusters, run.overrelaxation, run.sweeps_per_round, can_tune(run), plan.paired)
            replicas = replace(replicas, mix=mix)
        with plan.model.blame():
            batch = plan.model.batch(replicas)
            self._controls = (
                Controls(team, plan, replicas, batch) if budget.controls and has_controls(plan.model, run) else None
            )
        seeds = [seed_for(plan.seed, Purpose.EXCHANGE, *key, copy) for copy in range(run.copies)]
        keys = np.concatenate([seed.generate_state(1, np.uint64) for seed in seeds]).view(np.uint64)
        scheme, places = SCHEMES.index(run.exchange), plan.path.at(plan.ladder)
        self._walk = Walk(places, scheme, keys, own.start, replicas.values, journeys, self.counts)
        self.method = method(Engine(team, plan, batch, self._walk, self._clock))
        self._lowest, tuning = Lowest(team, plan, batch), Tuning(team, plan, replicas)

        columns = VALUES + replicas.values.shape[1]
        self._most_rounds = max(1, _RECORD_BYTES // (8 * columns * -(-plan.replicas // team.size)))
        traces = np.full((len(own), budget.points), -1, np.int16), np.zeros((len(own), budget.points))
        records = np.zeros((self._most_rounds * len(own), columns))
        self._logs = loop.Logs(records, *traces, tuning.visits, self._lowest.entries)
        sweep = self.method.sweep or batch.schedule(self._clock, run.sweeps_per_round)
        logged = Correlations(team, plan, budget, batch, journeys.rung, self._clock) if run.structure_factor else None
        self._advance = self._loop(sweep, (logged or batch).measure, batch.keep)
        loose = Part(
            Held(CLOCK, {"sweeps": self._clock[loop.SWEEPS, ...], "path_stride": self._clock[loop.STRIDE, ...]}),
            Held(JOURNEYS, journeys._asdict(), plan.replicas),
            Held(TRACES, {"path": traces[0], "path_energy": traces[1]}, plan.replicas),
            Held(EXCHANGE_COUNTS, self.counts._asdict()),
            Held(DISORDER, disorder),
        )
        states = States(batch, own, plan.replicas, (CONFIGURATIONS, STREAMS))
        self._parts = [loose, states, self.method, self.measurements, self._lowest, tuning, MoveRates(team, run, batch)]
        self._parts += [Snapshots(team, plan, batch, journeys.rung)] if run.snapshots else []
        self._parts += [part for part in (self._controls, logged) if part]

    def _loop(self, sweep: Step, measure: Step, keep: Step) -> Step:
        run = self.plan.run
        rounds = loop.Rounds(self._clock, run.sweeps_per_round, run.warmup_rounds, self.plan.resolution)
        steps = {"sweep": sweep, "measure": measure, "keep": keep, "exchange": self.method.exchange or Step(loop.idle)}
        return Step(loop.advance, rounds=rounds, walk=self._walk, logs=self._logs, **steps)

    @property
    def sweeps(self) -> int:
        return int(self._clock[loop.SWEEPS])

    @property
    def finished(self) -> bool:
        return self.sweeps >= self.plan.run.total_sweeps or bool(self._lowest.reached_target)

    @property
    def waited(self) -> float:
        """Seconds, for other ranks' letters."""
        return self.method.waited

    def add(self, part: Part) -> None:
        self._parts.append(part)

    def finish_early(self, finished: bool = True) -> None:
        self._lowest.reached_target[...] = finished

    def epoch(self) -> None:
        self.team.meet()  # the round loop would wait for the letters of a rank that has failed
        began, start, run = time.perf_counter(), self.sweeps, self.plan.run
        events = {part: sweep for part in self._parts if (sweep := part.next_event(start))}
        last_round = start // run.sweeps_per_round + self._most_rounds
        until = min(start + self._epoch_sweeps, last_round * run.sweeps_per_round, *events.values())
        until = min(until, run.warmup_sweeps if start < run.warmup_sweeps else run.total_sweeps)
        self._run_until(until)
        seconds = self.team.largest(np.array([time.perf_counter() - began]))[0]
        self._epoch_sweeps = max(1, min(8 * self._epoch_sweeps, int((until - start) * EPOCH_SECONDS / seconds)))
        if until > run.warmup_sweeps:
            self.measurements.add(self._logs.records[: self._clock[loop.LOGGED]], run.measured_rounds(until))
            self._clock[loop.LOGGED] = 0
        else:
            forget(self._walk.journeys, self.counts)
        for part, sweep in events.items():
            if sweep == until:
                part.event(until)

    def _run_until(self, until: int) -> None:
        try:
            with self.plan.model.blame():
                if self._controls:
                    self._controls.advance(self.sweeps, until)
                self._advance(until)
            if self.plan.run.measured_rounds(until):
                self._lowest.check_resolution()
        except (InputError, RunError):
            # Neighbours wait for this rank's letters. Go through the motions, and tell all ranks after.
            self._walk.values[:] = 0
            self._loop(*[Step(loop.idle)] * 3)(until)
            raise

    def save(self) -> State:
        """This rank's share of the results and of all that `restore` needs. The arrays are not copies."""
        return {name: share for part in self._parts for name, share in part.save(self.team).items()}

    def restore(self, saved: Saved) -> None:
        if self._controls and not CONTROLS.read(saved):  # format 1 has none
            self._parts.remove(self._controls)
            self._controls = None
        for part in self._parts:
            part.restore(self.team, saved)
