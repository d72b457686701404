"""An interior-point method for cone programs in the shape of an arrow, as learning problems are.

`method` has the iteration, and `newton` its equations. `symmetric` and `nonsymmetric` have the cones.
`substitution` removes equalities, `partition` finds the arrow, and `layout` sorts its blocks by shape.
`arrow` factors it, by way of `blocks`, `gram` and `core`.
"""
