from gambench.benchmark import prepared, record, retries
from gambench.benchmark.launch import Launch
from gambench.benchmark.machine import SnakemakeOptions


def options():
    """As Snakemake's command line and all the profiles have left them."""
    settings = workflow.resource_settings
    limits, defaults = dict(settings.resources), dict(settings.default_resources or {})
    return SnakemakeOptions(
        # A dry run has an executor of its own, but a cluster's still needs a number of jobs.
        on_cluster=settings.nodes is not None if workflow.dryrun else not workflow.local_exec,
        limits={name: limits[name].value for name in ("mem_mb", "runtime") if name in limits},
        partition=str(getattr(defaults.get("slurm_partition"), "raw", "")).strip("'\""),
        dry_run=workflow.dryrun,
    )


LAUNCH = Launch(config, not workflow.is_main_process, options)
ROOT = LAUNCH.root


def outputs(*paths):
    """A Snakemake on a node is told of none. It would delete those of another copy of its job."""
    return [] if LAUNCH.on_node else paths


def asking_for(request):
    """A rule's resources, from a function of its wildcards and its attempt."""

    def resource(name):
        return lambda wildcards, attempt: request(wildcards, attempt)[name]

    # Otherwise the partition is left to --default-resources, or to the plugin's own choice.
    partition = ["slurm_partition"] * bool(LAUNCH.plan.config.gpu_partition)
    resources = {name: resource(name) for name in ["mem_mb", "runtime", "gpu", *partition]}
    return resources | {"attempt": lambda wildcards, attempt: attempt}


wildcard_constraints:
    dataset=r"[\w-]+",
    name=r"[\w-]+",
    fold=r"\d+",


onstart:
    LAUNCH.start()


onsuccess:
    LAUNCH.finish()


onerror:
    LAUNCH.finish(failed=True)
