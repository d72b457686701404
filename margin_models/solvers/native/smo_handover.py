"""When SMO hands over to the active-set method. Python and compiled code both call these."""

from numba.extending import register_jitable


def steps_before_pivoting(free: int, n: int) -> int:
    """SMO's turn, which costs a fraction of what pivoting on so many free rows would."""
    return min(free**3 // (30 * n), 30 * n + free**2 // 4) + 2


def still_finding_free_rows(before: int, after: int) -> bool:
    """From their count before and after SMO's turn."""
    return after > 1.25 * before + 20


# As a decorator, it would hide their types.
register_jitable(steps_before_pivoting)
register_jitable(still_finding_free_rows)
