"""What a built-in model is: features, a loss and a penalty. The certificate and the solvers share it."""
