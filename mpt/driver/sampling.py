"""The warm-up and measurement of every unfinished sample.

Ranks take whole samples while there are enough. Past that, a sample's replicas are spread over a team.
"""

from dataclasses import replace
from functools import partial

from mpt.driver.fewer_ranks import Review
from mpt.driver.pace import Pace, Progress
from mpt.driver.store import Store
from mpt.driver.teams import compile_once, team_of
from mpt.parallel.alarm import open_alarm
from mpt.parallel.cores import machines
from mpt.parallel.team import Team
from mpt.runfile.hdf import reading
from mpt.tempering.budget import FIRST_SAMPLE, LATER_SAMPLE
from mpt.tempering.methods import method_of
from mpt.tempering.plan import DISORDER, Plan
from mpt.tempering.simulation import Simulation


def run_samples(world: Team, plan: Plan, pending: list[int], store: Store, pace: Pace) -> bool:
    """Whether every sample is finished afterwards."""
    compile_once(world, plan)
    store.open()
    most = method_of(plan.run).most_ranks(plan.run, len(plan.ladder), plan.paired)
    number, teams = team_of(world.rank, world.size, max(len(pending), 1), most)
    mine, done, each = [] if number is None else pending[number::teams], 0, plan.run.total_sweeps
    used = machines(world, working=number is not None)
    with open_alarm(world) as alarm, world.split(number) as team:
        pace.stop.alarm = alarm
        try:
            while team and done < len(mine) and not pace.stopped:
                simulation = _start(team, plan, mine[done], store)
                start = Progress("sampling", done * each, len(mine) * each, plan.run.has_target)
                # The first team is the largest, and if it has several ranks it has only this sample.
                review = Review(simulation, used, teams) if number == 0 and team.size > 1 else None
                pace.drive(simulation, partial(store.checkpoint, mine[done], simulation), start, review)
                store.leave(mine[done], simulation)
                done += simulation.finished
                del simulation, review  # before the next takes its memory
            store.flush()
        finally:
            if team and team.root and done < len(mine):
                alarm.ring()
    complete = all(world.gather(done == len(mine)))
    store.close(complete)
    return complete


def _start(team: Team, plan: Plan, sample: int, store: Store) -> Simulation:
    with reading(store.path):
        saved = store.stored.saved(sample) if store.stored else None
        disorder = {name: values[...] for name, values in DISORDER.read(saved or {}).items()}
    budget, plan = LATER_SAMPLE if sample else FIRST_SAMPLE, replace(plan, model=plan.model.for_sample(sample))
    simulation = Simulation(plan, team, sample, disorder or plan.model.disorder(sample), budget)
    if saved:
        with reading(store.path):
            simulation.restore(saved)
        simulation.finish_early(False)  # it is pending, so any target that it had reached has been tightened
    if plan.run.target_error:
        from mpt.driver.target import ErrorWatch  # loads the analysis

        simulation.add(target := ErrorWatch(store.header, simulation))
        target.resume()
    return simulation
