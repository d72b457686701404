"""An interior-point method for cone programs with few features or few rows, as learning problems have.

`predictor_corrector` has the iteration, and `newton_equations` its equations. `substitution` removes
equalities. For few features, `partition` finds an arrow, `block_layout` sorts its blocks by shape, and
`arrow` factors it. For few rows, `few_long_rows` factors the equations.

The loops over cones and blocks are compiled, so importing any of these modules loads Numba.
"""
