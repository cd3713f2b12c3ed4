"""Finds the effects that best explain a set of measurements.

It is least squares on the logarithm of the time per token. Each effect is drawn towards
no effect, and a measurement counts for less the further it lies from the rest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from threadpoolctl import ThreadpoolController

from results.estimator.cases import Observation
from results.estimator.physics import Physics

Vector = NDArray[np.float64]
Mask = NDArray[np.bool_]

TAIL = 3  # the degrees of freedom of the errors' t distribution
HEARSAY_NOISE = 4  # times that of a measurement by a known method
MAX_STEPS = 40
LONGEST_STEP = 0.5
SHORTEST_STEP = 0.003

_LINEAR_ALGEBRA = ThreadpoolController()


class Solution(NamedTuple):
    means: Vector  # of each effect's logarithm
    variances: Vector
    errors: Vector  # the logarithm of each estimated speed over the measured one
    deviations: Vector  # that each of those errors is expected to have


class Problem:
    """Observations as matrices, from which any part of them can be fitted."""

    def __init__(self, physics: Physics, observations: Sequence[Observation]) -> None:
        columns: dict[str, int] = {}
        seconds: list[float] = []
        spreads, owners, term_rows, effect_columns = [], [], [], []
        for index, observation in enumerate(observations):
            for term in physics.terms(observation.case):
                for name, spread in term.effects:
                    if name not in columns:
                        columns[name] = len(columns)
                        spreads.append(spread)
                    term_rows.append(len(seconds))
                    effect_columns.append(columns[name])
                seconds.append(term.seconds)
                owners.append(index)

        self.names = list(columns)
        self._precisions = np.array(spreads) ** -2
        self._seconds = np.array(seconds)
        self._owners = np.array(owners)
        places = (term_rows, effect_columns)
        self._effects_of_terms = sparse.csr_array((np.ones(len(term_rows)), places))
        self._log_times = -np.log([observation.tps for observation in observations])
        is_hearsay = [observation.is_hearsay for observation in observations]
        self._noise = physics.noise * np.where(is_hearsay, HEARSAY_NOISE, 1)

    def solve(self, used: Mask) -> Solution:
        """Fit the observations that are `used`, and estimate all of them."""
        means = np.zeros(len(self.names))
        for _ in range(MAX_STEPS if used.any() else 0):
            # More threads would wait for each other on a host that is measuring,
            # take ten times as long, and disturb the measurement.
            with _LINEAR_ALGEBRA.limit(limits=1):
                step = self._next_means(means, used) - means
            length = np.abs(step).max()
            means += step * min(1, LONGEST_STEP / max(length, SHORTEST_STEP))
            if length < SHORTEST_STEP:
                break
        errors, slopes = self._linearise(means)
        squares = slopes.power(2)
        variances = self._variances(squares, used)
        deviations = np.sqrt(self._noise**2 + squares @ variances)
        return Solution(means, variances, errors, deviations)

    def _next_means(self, means: Vector, used: Mask) -> Vector:
        """Return the best effects, if all moved as they do near these.

        It takes one equation for each observation, since there are more effects.
        """
        errors, slopes = self._linearise(means)
        errors, slopes = errors[used], slopes[np.flatnonzero(used)]
        scaled = slopes @ sparse.diags_array(1 / self._precisions)
        covariance = (scaled @ slopes.T).toarray()
        noise = (TAIL * self._noise[used] ** 2 + errors**2) / (TAIL + 1)
        covariance[np.diag_indices_from(covariance)] += noise
        pulls = cho_solve(cho_factor(covariance), errors + slopes @ means)
        return np.asarray(scaled.T @ pulls)

    def _linearise(self, means: Vector) -> tuple[Vector, sparse.csr_array]:
        """Return the errors, and how each estimate moves with each effect."""
        seconds = self._seconds * np.exp(np.asarray(self._effects_of_terms @ means))
        totals = np.bincount(self._owners, seconds)
        places = (self._owners, np.arange(len(seconds)))
        shares = sparse.csr_array((seconds / totals[self._owners], places))
        return self._log_times - np.log(totals), shares @ self._effects_of_terms

    def _variances(self, squares: sparse.csr_array, used: Mask) -> Vector:
        """Return how uncertain each effect still is.

        An observation tells less about one effect the less its others are known.
        """
        entries = squares.tocoo()
        rows, columns = entries.coords
        variances: Vector = 1 / self._precisions
        for _ in range(5):
            total = self._noise**2 + squares @ variances
            of_the_rest = total[rows] - entries.data * variances[columns]
            told = used[rows] * entries.data / of_the_rest
            variances = 1 / (self._precisions + np.bincount(columns, told))
        return variances
