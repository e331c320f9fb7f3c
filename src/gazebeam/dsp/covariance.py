"""Spatial covariance matrices, (bins, mics, mics), and the beamformers that follow from them."""

import numpy as np

from gazebeam.types import Complex, Real


def scatter(spectra: Complex) -> Complex:
    """Σ x·xᴴ over the frames of (frames, mics, bins) spectra."""
    by_bin = np.ascontiguousarray(spectra.transpose(2, 1, 0), np.complex128)
    return by_bin @ by_bin.conj().transpose(0, 2, 1)


def mean_power(covariance: Complex) -> Real:
    """The mean of each matrix's diagonal, (bins, 1, 1)."""
    power: Real = np.einsum("kmm->k", covariance).real[:, None, None] / covariance.shape[-1]
    return power


def normalised(covariance: Complex) -> Complex:
    """Each matrix scaled to a mean diagonal of 1. A zero matrix stays zero."""
    return covariance / np.maximum(mean_power(covariance), np.finfo(float).tiny)


def loaded(covariance: Complex, share: float | Real) -> Complex:
    """Normalised matrices with uncorrelated noise added, `share` (one value, or one a bin) of their power."""
    return np.asarray(normalised(covariance) + np.reshape(share, (-1, 1, 1)) * np.eye(covariance.shape[-1]))


def whitener(covariance: Complex) -> Complex:
    """Lower triangular W with W·Γ·Wᴴ = I, so that Γ⁻¹ = WᴴW."""
    return np.linalg.inv(np.linalg.cholesky(covariance))


def whitened_steering(whitening: Complex, transfer: Complex) -> tuple[Complex, Real]:
    """u = Wd/‖Wd‖, (directions, mics, bins) like the transfer functions d, and ‖Wd‖ = √(dᴴΓ⁻¹d).

    The MVDR beam's output at microphone m is then d[m]/‖Wd‖ · uᴴWx.
    """
    steering = (whitening @ transfer.transpose(2, 1, 0)).transpose(2, 1, 0)
    length = np.maximum(np.linalg.norm(steering, axis=1, keepdims=True), 1e-30)
    return steering / length, length
