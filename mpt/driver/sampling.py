"""The warm-up and measurement of every unfinished sample.

Ranks take whole samples while there are enough. Past that, a sample's replicas are spread over a team.
"""

import logging
from typing import TYPE_CHECKING

from mpt.driver.pace import Pace, Progress, Watcher
from mpt.driver.stopping import create_flag
from mpt.driver.store import SideFiles, merge, save_header, save_run
from mpt.driver.teams import compile_once, team_of
from mpt.parallel.team import Team
from mpt.runfile import Header
from mpt.runfile.hdf import reading
from mpt.runfile.sides import SideFolder
from mpt.runfile.write import writing
from mpt.tempering.budget import FIRST_SAMPLE, LATER_SAMPLE
from mpt.tempering.simulation import Plan, Simulation
from mpt.tempering.state import under

if TYPE_CHECKING:
    from mpt.driver.job import Job


class Sampling:
    def __init__(self, job: "Job", pace: Pace, watch: Watcher | None) -> None:
        self._job, self._pace, self._watch, self._world = job, pace, watch, job.team
        header = job.header
        assert header.temperatures is not None and header.input.seed is not None
        ladder = (header.temperatures, header.log_weights)
        self._plan = Plan(job.model, header.system, header.input.run, *ladder, header.input.seed)
        self._campaign = header.input.samples > 1
        self._folder = SideFolder(job.path, header.identity)
        self._files = SideFiles(self._folder, self._timing)

    def _timing(self) -> dict[str, float]:
        return self._pace.timing(self._world.size)

    def run(self) -> bool:
        """Whether every sample is finished afterwards."""
        job, world, pending = self._job, self._world, self._job.pending
        most = self._plan.run.ranks_per_sample(len(self._plan.temperatures))
        if pending and world.size > most * len(pending):
            used = most * len(pending)
            job.say(f"this run can use {used} of the {world.size} ranks; the others stay idle", logging.WARNING)
        compile_once(world, self._plan)
        if self._campaign:
            self._open_campaign()
        number, teams = team_of(world.rank, world.size, max(len(pending), 1), most)
        finished = True
        with world.split(number) as team:
            if team:
                finished = self._run_campaign(team, pending[number::teams]) if self._campaign else self._run_one(team)
        complete = all(world.gather(finished))
        if self._campaign:
            self._close_campaign(complete)
        return complete

    def _start(self, team: Team, sample: int) -> Simulation:
        stored = self._job.stored
        with team.together():
            with reading(self._job.path):
                saved = stored.saved(sample) if stored else None
                kept = {name: values[...] for name, values in under("disorder", saved or {}).items()}
            budget = LATER_SAMPLE if sample else FIRST_SAMPLE
            simulation = Simulation(self._plan, team, sample, kept or self._plan.model.disorder(sample), budget)
            if saved:
                with reading(self._job.path):
                    simulation.restore(saved)
        return simulation

    def _report(self, done: int, samples: int) -> None:
        if self._watch and self._world.root:
            self._watch(Progress("sampling", done, samples * self._plan.run.total_sweeps))

    def _run_one(self, team: Team) -> bool:
        simulation = self._start(team, 0)

        def checkpoint() -> None:
            save_run(self._job.path, self._job.header, self._timing, simulation)

        self._pace.drive(simulation, checkpoint, lambda: self._report(simulation.sweeps, 1))
        checkpoint()
        return simulation.finished

    def _open_campaign(self) -> None:
        """Side files mean nothing without the run file's header, so that is written first."""
        job, folder = self._job, self._folder
        flag = self._pace.stop.flag = self._world.broadcast(folder.new_flag())
        stored = job.stored.header if job.stored else None
        current = stored and stored.temperatures is not None and _settings(stored) == _settings(job.header)
        with self._world.together():
            if self._world.root:
                with writing(folder.path):
                    folder.path.mkdir(exist_ok=True)
                    if not current:
                        save_header(job.path, job.header, self._timing, job.stored)
                    folder.tidy()
                    create_flag(flag)
                job.clear_overwritten()
        if job.stored and not current:
            with self._world.together():
                job.stored.refresh()
            job.agree_on_places()

    def _close_campaign(self, complete: bool) -> None:
        job, written = self._job, self._world.gather(self._files.homes)
        with self._world.together():
            if self._world.root:
                homes = {sample: place.path for sample, place in (job.stored.places if job.stored else {}).items()}
                homes |= {sample: path for theirs in written for sample, path in theirs.items()}
                self._folder.tidy()
                with writing(self._folder.path):
                    self._folder.write_list(set(homes.values()) - {job.path})
                if complete:
                    self._merge()

    def _run_campaign(self, team: Team, samples: list[int]) -> bool:
        files, left = self._files, len(samples)
        try:
            for sample in samples:
                if self._pace.stopped or not self._run_sample(team, files, sample, len(samples), left):
                    break
                left -= 1
            files.flush()
        finally:
            if left:
                self._pace.stop.tell_other_teams()
        return not left

    def _run_sample(self, team: Team, files: SideFiles, sample: int, samples: int, left: int) -> bool:
        simulation, before = self._start(team, sample), (samples - left) * self._plan.run.total_sweeps
        self._pace.drive(
            simulation,
            lambda: files.checkpoint(sample, simulation),
            lambda: self._report(before + simulation.sweeps, samples),
        )
        (files.finish if simulation.finished else files.checkpoint)(sample, simulation)
        return simulation.finished

    def _merge(self) -> None:
        timing = self._timing()
        merge(self._job.path, self._job.header, lambda: timing)


def _settings(header: Header) -> tuple[object, ...]:
    return header.input.to_dict(), header.kernels
