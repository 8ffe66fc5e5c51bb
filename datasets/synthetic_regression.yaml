label: Synthetic regression
task: regression
target: "y"
licence: MIT
loader: gambench.data.synthetic.known_shapes
options: {task: regression, n_rows: 600}
