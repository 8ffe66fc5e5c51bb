# gambench run paper --profile slurm. See docs/cluster.md.
executor: slurm
jobs: 100
# Downloads and the report run on the submit host, which others share.
local-cores: 2
retries: 3
latency-wait: 60
# SLURM puts a pre-empted job back in the queue, and it then resumes from its checkpoint.
slurm-requeue: true
# With sacct, a cancelled job hangs the workflow, and so does a cluster without accounting.
# The plugin still turns to sacct where SLURM forgets a job within three of its polling intervals,
# so that interval keeps its default.
slurm-status-command: squeue
# On a command line, the shell would expand a $ in a path.
slurm-pass-command-as-script: true
