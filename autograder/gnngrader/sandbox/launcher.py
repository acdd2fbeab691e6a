"""Starts ipykernel in confinement. The first argument is the plan, and stdin is the lifeline."""

import json
import sys

from gnngrader.sandbox.confinement.keeper import enter
from gnngrader.sandbox.confinement.plan import Plan

if __name__ == "__main__":
    enter(Plan(**json.loads(sys.argv.pop(1))), lifeline=0)

    from ipykernel.kernelapp import launch_new_instance

    launch_new_instance()
