"""The benchmark: experiments, the jobs that they are made of, and the records that those leave.

A `Config` names a preset and changes to it. With the cards, that gives a `Plan`. Each `Experiment`
lists its `Job`s for the plan, and a `Schedule` says which of them a machine can run, and with what.
Snakemake runs each through `python -m gambench.benchmark`. A results folder then holds the `Run`,
which says what was expected, and a `Record` or a `Failure` for each job.

Snakemake plans again for every job on a cluster, so planning imports no numerical library.
"""
