import sys
from pathlib import Path

# A checkout runs its own code, whichever copy of the package is installed.
sys.path.insert(0, str(Path(workflow.basedir, "src")))

from sparse_minimax.pipeline.launch import Launch, drop_default_rate_limit

launch = Launch(workflow, config)
plan = launch.plan
RUN_JOB = "{PYTHON:q} -m sparse_minimax.pipeline.job {input[0]:q} {threads}"
PYTHON = sys.executable


report: "workflow/report/workflow.rst"


rule all:
    input:
        plan.targets,


include: "workflow/rules/data.smk"
include: "workflow/rules/tune.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/aggregate.smk"
include: "workflow/rules/ledger.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/paper.smk"
include: "workflow/rules/audit.smk"
include: "workflow/rules/verify.smk"


onstart:
    drop_default_rate_limit(workflow)


onsuccess:
    launch.finish()


onerror:
    launch.finish()
