"""Ladders: sources of heat capacity, spacing rules and predictions. Pure functions of arrays."""

from mpt.ladders.cei import cei_ladder
from mpt.ladders.pilot import PilotRequest, PilotResult
from mpt.ladders.plan import Ladder, LadderSystem, Thermo, plan_ladder, table_ladder
