"""One module or package for each `Experiment`. A preset's `studies` names them."""
