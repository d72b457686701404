"""What a solver says of its own work. A Result's `status` never rests on it."""

from enum import StrEnum


class SolverStatus(StrEnum):
    # cvxpy's, which our solvers of cone programs use too
    OPTIMAL = "optimal"
    OPTIMAL_INACCURATE = "optimal_inaccurate"
    INFEASIBLE = "infeasible"
    INFEASIBLE_INACCURATE = "infeasible_inaccurate"
    UNBOUNDED = "unbounded"
    UNBOUNDED_INACCURATE = "unbounded_inaccurate"
    INFEASIBLE_OR_UNBOUNDED = "infeasible_or_unbounded"
    USER_LIMIT = "user_limit"
    SOLVER_ERROR = "solver_error"
    # Those of the specialised methods
    CONVERGED = "converged"
    NOT_CONVERGED = "not_converged"
    ITERATION_LIMIT = "iteration_limit"
    STALLED = "stalled"
    # Those of a user's solver
    FINISHED = "finished"
    ERROR = "error"
    # Those of any solver
    STOPPED = "stopped"
    CRASHED = "crashed"
    NOT_RUN = "not run"
    GIVEN = "given"  # The answer was made elsewhere.

    @property
    def says_infeasible(self) -> bool:
        return self in (
            SolverStatus.INFEASIBLE,
            SolverStatus.INFEASIBLE_INACCURATE,
            SolverStatus.INFEASIBLE_OR_UNBOUNDED,
        )

    @property
    def says_unbounded(self) -> bool:
        return self in (SolverStatus.UNBOUNDED, SolverStatus.UNBOUNDED_INACCURATE)
