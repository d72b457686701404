"""The outcome of a fit that gave no answer."""

from ...errors import InputError, UnsupportedError
from ...results.result import Status
from ...results.solver_status import SolverStatus
from ..outcome import Outcome


def unsolved(status: Status, message: str, solver_status: SolverStatus = SolverStatus.NOT_RUN) -> Outcome:
    return Outcome({"status": status.value, "solver_status": solver_status.value, "message": message})


def outcome_of_error(error: Exception) -> Outcome:
    status = Status.UNSUPPORTED if isinstance(error, UnsupportedError) else Status.FAILED
    is_worded_for_users = isinstance(error, InputError | UnsupportedError)
    return unsolved(status, str(error) if is_worded_for_users else f"{type(error).__name__}: {error}")
