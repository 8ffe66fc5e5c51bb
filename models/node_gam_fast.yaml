label: NODE-GAM (grid)
group: GAM
order: 20
estimator: gambench.estimators.node_gam.NodeGAM
note: The grid solver is gambench's own, and no part of the replication.
gpu: true
monotone: true
version: 4
settings: {solver: grid, interactions: 0}
