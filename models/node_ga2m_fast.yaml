label: NODE-GA2M (grid)
group: GA2M
order: 120
estimator: gambench.estimators.node_gam.NodeGAM
note: The grid solver is gambench's own, and no part of the replication.
gpu: true
monotone: true
version: 4
settings: {solver: grid, interactions: auto}
