"""Our own solvers. They use a problem's structure, and stop on the certificate."""
