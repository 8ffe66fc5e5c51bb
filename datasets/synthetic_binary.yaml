label: Synthetic binary
task: binary
target: "y"
licence: MIT
loader: gambench.data.synthetic.known_shapes
options: {task: binary, n_rows: 600}
