"""From an entry of a problem file to its models and solvers, first without data and then on it."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...errors import InputError, canonical, listing, suggestion
from ...formulations import FACTORIES
from ...formulations.custom.formula import Formula, FormulaError
from ...formulations.factories import L1_NEEDS_LINEAR, NEEDS_LINEAR, losses_of
from ...problem.kernels import Kernel, Linear, Precomputed
from ...results.pipeline import SOLVER
from ...solvers import BACKENDS, Settings, backend_of
from ...utils.locations import masked_path
from ..code import Code
from ..model_spec import ModelSpec, takes, written_arguments
from ..tasks import Reference, Task
from .axes import combinations
from .entries import Entry, entries_of
from .estimator_entries import ComponentReader
from .inputs import Inputs
from .metric_entries import MetricReader
from .penalty_entries import PenaltyReader
from .schema import GRID_KEYS, PENALTY_KEYS, ModelEntry
from .source import Place, Source
from .user_entries import function_name, is_users
from .variants import Variant

_KEYS_OF_AN_ESTIMATOR = {"name", "data", "estimator", "steps", "params", "simpler", "class_weight", "repeats"}


@dataclass(frozen=True)
class PathSpec:
    """A model and a solver along a grid, before any data. `on_data` makes its tasks."""

    model: ModelSpec
    solver: str
    settings: Settings
    grid: str
    values: tuple[float | None, ...]
    repeats: int | None
    warm_start: bool = True
    solver_code: Code | None = None


@dataclass
class ModelReader:
    inputs: Inputs
    metrics: MetricReader
    used_params: set[str] = field(default_factory=set)

    @property
    def source(self) -> Source:
        return self.inputs.source

    @property
    def components(self) -> ComponentReader:
        return ComponentReader(self.inputs)

    def paths(self, entry: Entry) -> Iterator[PathSpec]:
        self._require_keys_apply(entry)
        paths = [*self._solved_paths(entry), *self._fitted_paths(entry)]
        for path, transformers in itertools.product(paths, self.components.transformers(entry)):
            yield replace(path, model=replace(path.model, transformers=transformers))

    def _require_keys_apply(self, entry: Entry) -> None:
        """A model that ignored one would pass for the one that was asked for."""
        if not entry.formulations:
            for key in ModelEntry.model_fields:
                given = key in entry.written.model_fields_set or (
                    entry.owns(key) and key in entry.top.model_fields_set
                )
                if given and key not in _KEYS_OF_AN_ESTIMATOR:
                    message = (
                        f"an estimator has no `{GRID_KEYS.get(key, key)}`. Give its settings in `params`."
                    )
                    raise self.source.error(entry.place(key), message)
        elif entry["steps"] and entry.penalty_keys:
            key = entry.penalty_keys[0]
            raise self.source.error(entry.place(key), f"`steps` make other features than those of {key}.")

    def _fitted_paths(self, entry: Entry) -> Iterator[PathSpec]:
        for estimator in self.components.estimators(entry, self.used_params):
            model = ModelSpec(estimator.name, estimator=estimator)
            yield PathSpec(model, SOLVER, Settings(), "lam", values=(None,), repeats=entry["repeats"])

    def _solved_paths(self, entry: Entry) -> Iterator[PathSpec]:
        for model in self._models(entry):
            values = entry.values(model)
            grid = entry.grid or "lam"
            for value in values:
                try:
                    model.regularisation(grid, value)
                except InputError as error:
                    raise self.source.error(entry.place(grid), str(error)) from None
            for solver, code, settings in self._solvers(entry):
                yield PathSpec(
                    model, solver, settings, grid, values, entry["repeats"], entry["warm_start"], code
                )

    def _solvers(self, entry: Entry) -> Iterator[tuple[str, Code | None, Settings]]:
        keys = ("abs_tol", "time_limit", "max_iter", "polish", "memory_mb", "trace")
        shared = {key: entry[key] for key in keys}
        for index, solver in enumerate(entry["solver"]):
            axes = entry["options"] | solver.options
            place = entry.place("solver", index)
            code = self.inputs.code(solver.name, place) if is_users(solver.name) else None
            name = self._label(solver.name) if code else solver.name
            if axes and not (code or backend_of(name).takes_options):
                example = "{name: osqp, options: {rho: 1}}"
                raise self.source.error(place, f"{name} has no options. Give them to one solver: {example}.")
            arguments = code.arguments if code else None
            if arguments and (strays := [key for key in axes if key not in arguments]):
                message = f"{name} has no argument '{strays[0]}'. {suggestion(strays[0], arguments)}"
                raise self.source.error(place, message)
            for options, tol, condition in itertools.product(
                combinations(axes), entry["tol"], entry["condition"]
            ):
                yield name, code, Settings(tol=tol, condition=condition, options=options, **shared)

    def _models(self, entry: Entry) -> Iterator[ModelSpec]:
        for index, name in enumerate(entry.formulations):
            place = entry.place("formulation", index)
            code = self._own(name, place)
            if not entry.losses(name):
                advice = " Use hard_margin." if "hard" in entry["loss"] else ""
                message = f"{name} takes the losses {listing(losses_of(name))}.{advice}"
                raise self.source.error(entry.place("loss"), message)
            kernels: list[Kernel] = [Linear()]
            if takes(name, "kernel") and entry["kernel"]:
                kernels = [kernel for listed in entry["kernel"] for kernel in listed.kernels()]
            # An L2 model must not pass for the L1 one that was asked for.
            kernel_form = takes(name, "kernel") and not takes(name, "l1_ratio")
            has_no_w = code is None and (kernel_form or any(kernel != Linear() for kernel in kernels))
            if has_no_w and any(entry["l1_ratio"] or ()):
                advice = " soft_margin and logistic take it."
                raise self.source.error(entry.place("l1_ratio"), L1_NEEDS_LINEAR + advice)
            label = self._label(name) if code else name
            self._require_penalty_is_taken(entry, label, kernels)
            axes = entry.losses(name), entry.l1_ratios(name), self._params(entry, code), kernels
            for loss, ratio, params, kernel in itertools.product(*axes):
                model = ModelSpec(
                    label,
                    loss,
                    kernel,
                    intercept=entry["intercept"],
                    class_weight=entry["class_weight"],
                    code=code,
                    l1_ratio=ratio,
                    params=params,
                    probabilities=entry["probabilities"] and code is not None,
                )
                if entry["probabilities"] and not model.gives_probabilities:
                    message = (
                        f"the scores of {label} are no log odds. "
                        "Give this key in an entry of `models`, to a formulation of your own."
                    )
                    raise self.source.error(entry.place("probabilities"), message)
                yield model

    def _own(self, written: str | Code | Formula, place: Place) -> Code | Formula | None:
        if isinstance(written, Formula):
            return written
        return None if written in FACTORIES else self.inputs.code(written, place)

    def _require_penalty_is_taken(self, entry: Entry, formulation: str, kernels: list[Kernel]) -> None:
        """A model that ignored it would pass for the one that was asked for."""
        for key in entry.penalty_keys:
            if not takes(formulation, key):
                takers = " and ".join(name for name in FACTORIES if takes(name, key))
                message = f"{formulation} takes no {key}. Give it in an entry of `models` to {takers} only."
                raise self.source.error(entry.place(key), message)
            if any(kernel != Linear() for kernel in kernels):
                raise self.source.error(entry.place(key), NEEDS_LINEAR.format(key))

    def on_data(
        self, entry: Entry, path: PathSpec, variant: Variant, reference: Reference | None
    ) -> list[Task]:
        return [
            Task(
                data=variant.content,
                scale=variant.options.scale,
                model=model,
                solver=path.solver,
                settings=path.settings,
                grid=path.grid,
                values=entry.values(model, variant.data.columns),
                warm_start=path.warm_start,
                repeats=path.repeats,
                reference=_beside(reference, model),
                solver_code=path.solver_code,
            )
            for model in self._for_classes(entry, self.fitted_to(entry, path.model, variant), variant)
        ]

    def fitted_to(self, entry: Entry, model: ModelSpec, variant: Variant) -> ModelSpec:
        """With what only the data can settle: its penalty's features, its classes' weights and its seed."""
        if model.estimator:
            model = replace(model, estimator=self.components.on_data(model.estimator, entry, variant.data))
        else:
            model = PenaltyReader(self.source, entry, variant.data).applied_to(model)
        return model.seeded(variant.options.seed)

    def _for_classes(self, entry: Entry, model: ModelSpec, variant: Variant) -> Iterator[ModelSpec]:
        """The model in each way that it is asked to take this data's classes."""
        data = variant.data
        self._require_kernel_fits_data(entry, model, variant)
        if model.estimator:
            if not self.components.may_give_probabilities(model.estimator):
                self.metrics.require_no_need_of_probabilities(model.formulation)
            yield model
            return
        ways: Sequence[str | None] = (None,)
        if data.positive is None:
            known = model.multiclass_ways(data.columns)
            ways = entry["multiclass"] or known[:1]
            if not set(ways) <= set(known):
                message = f"{model.formulation} takes only {listing(known)}."
                raise self.source.error(entry.place("multiclass"), message)
        for way in ways:
            in_this_way = replace(model, multiclass=way)
            if not in_this_way.gives_probabilities:
                self._require_no_need_of_probabilities(entry, in_this_way, variant)
            yield in_this_way

    def _require_no_need_of_probabilities(self, entry: Entry, model: ModelSpec, variant: Variant) -> None:
        described = model.formulation + (" with ovo" if model.multiclass == "ovo" else "")
        ways = " or ".join(f"`multiclass: {way}`" for way in model.multiclass_ways(variant.data.columns)[1:])
        if model.probabilities:
            message = (
                f"{variant.source} has many classes, and {described} gives no probabilities. Write {ways}."
            )
            raise self.source.error(entry.place("probabilities"), message)
        advice = ""
        if model.code:
            also = f", and {ways}" if model.multiclass == "ovo" else ""
            advice = (
                f"If its scores are log odds, as under the logistic loss, add `probabilities: true`{also}."
            )
        self.metrics.require_no_need_of_probabilities(described, advice)

    def _require_kernel_fits_data(self, entry: Entry, model: ModelSpec, variant: Variant) -> None:
        options = variant.options
        is_precomputed = isinstance(model.kernel, Precomputed)
        if variant.data._layout.serials and not is_precomputed:
            raise self.source.error(
                entry.place("kernel"),
                f"{variant.source} is in LIBSVM's precomputed format. "
                "Give it to kernel_dual with `kernel: precomputed`.",
            )
        changes_features = options.feature_noise or options.test_noise or entry["steps"]
        if is_precomputed and changes_features:
            message = "a precomputed kernel takes no feature_noise, test_noise or steps."
            raise self.source.error(entry.place("kernel"), message)

    def _params(self, entry: Entry, code: Code | Formula | None) -> list[tuple[tuple[str, Any], ...]]:
        """Each combination of the parameters that a user's formulation names."""
        if code is None:
            return [()]
        arguments = written_arguments(code, entry["params"])
        axes = {
            key: values
            for key, values in entry["params"].items()
            if arguments is None or arguments.takes_any_keyword or key in arguments.named
        }
        self.used_params.update(axes)
        return [tuple(params.items()) for params in combinations(axes)]

    def _label(self, written: str | Code | Formula) -> str:
        """A function's name, or "formula", with its file or a number where something else has that name."""
        names = [
            name
            for entry in entries_of(self.inputs.file)
            for name in (*entry.formulations, *(solver.name for solver in entry["solver"]))
        ]
        namesakes = [
            name
            for name in dict.fromkeys([*FACTORIES, *BACKENDS, *names])
            if function_name(name) == function_name(written)
        ]
        # The reference may inherit a solver that no entry has.
        if len(namesakes) == 1 or written not in namesakes:
            return function_name(written)
        if isinstance(written, Formula):
            return f"formula {namesakes.index(written) + 1}"
        if isinstance(written, Code):
            return f"{written.function} ({namesakes.index(written) + 1})"
        return masked_path(written)

    def reference(self, paths: list[tuple[Entry, list[PathSpec]]]) -> tuple[Entry, Reference] | None:
        """The model that `compare_to` names, with the entry that it comes from."""
        wanted = self.inputs.file.compare_to
        if wanted is None:
            return None
        every_path = [
            (entry, path) for entry, of_entry in paths for path in of_entry if not path.model.estimator
        ]
        spellings = (canonical(wanted.rpartition(":")[2]), canonical(wanted))
        named = [(entry, path) for entry, path in every_path if entry["name"] == wanted]
        if not named:
            named = [
                (entry, path) for entry, path in every_path if canonical(path.model.formulation) in spellings
            ]
        if not named and canonical(wanted) in FACTORIES:
            not_inherited = {key: None for key in PENALTY_KEYS if not takes(canonical(wanted), key)}
            keys = {"formulation": wanted, "probabilities": False} | not_inherited
            unlisted = Entry(self.inputs.file, ModelEntry.model_validate(keys), 0)
            named = [(unlisted, path) for path in self.paths(unlisted)]
        if not named and any(entry["name"] == wanted for entry, _ in paths):
            raise self.source.error(("compare_to",), f"{wanted} is an estimator, and has no hyperplane.")
        if not named:
            known = [*FACTORIES, *filter(None, (entry["name"] for entry, _ in paths))]
            known += [path.model.formulation for _, path in every_path]
            raise self.source.error(("compare_to",), f"unknown model '{wanted}'. {suggestion(wanted, known)}")
        entry, path = named[0]
        return entry, Reference(path.model, path.grid, path.values[0], follows=len(path.values) > 1)


def _beside(reference: Reference | None, model: ModelSpec) -> Reference | None:
    """The reference in the feature space of this model's kernel, if it can be put there."""
    if model.multiclass or model.estimator:  # Neither has one hyperplane.
        return None
    if reference is None or reference.model.kernel == model.kernel:
        return reference
    other = reference.model
    if other.l1_ratio or other.penalty_factor:
        return None
    if other.formula and model.kernel != Linear():
        try:
            other.formula.require_kernel_machine()
        except FormulaError:
            return None
    if not takes(other.formulation, "kernel"):
        other = replace(other, formulation="kernel_dual", loss=other.loss or "hard")
    return replace(reference, model=replace(other, kernel=model.kernel))
