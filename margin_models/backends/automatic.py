from . import backend_for
def prepare(model, solver, settings):
    return backend_for(model, solver).prepare(model, settings)
