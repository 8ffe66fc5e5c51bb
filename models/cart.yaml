label: CART
group: full
order: 240
estimator: gambench.estimators.baselines.cart.CART
