"""Running a backend on a model, and giving its answer a status."""
