"""Eq. (2) of the CLM written out with dense arrays, sharing nothing with the solver."""

import numpy as np


def linear_system(f, state, interactions=None, spare_layers=0):
    """x, b and A such that eq. (2) reads dx/dt = b - A x, with x flattened agent by agent."""
    x = state.activity.toarray() if hasattr(state.activity, "toarray") else state.activity
    x = np.insert(x, [state.layers] * spare_layers, 0, axis=1)
    agents, columns = x.shape
    layers = state.layers + spare_layers
    f = np.broadcast_to(f, (layers, agents, agents))
    diagonal = np.broadcast_to(state.diagonal, (layers, agents))
    inner = np.ones((agents, columns, columns))
    if interactions is not None:
        inner = inner * interactions
    A = np.zeros((agents, columns, agents, columns))
    for agent in range(agents):
        A[agent, :, agent, :] = state.J * inner[agent]
    for layer in range(layers):
        lateral = f[layer].astype(float)
        np.fill_diagonal(lateral, diagonal[layer])
        A[:, layer, :, layer] -= lateral - np.broadcast_to(state.inhibition, layers)[layer]
    b = np.full((agents, columns), state.J)
    if state.preference is not None:
        b[:, :layers] += state.preference
    if state.ground is not None:
        b[:, -1] += state.ground
    return x.ravel(), b.ravel(), A.reshape(x.size, x.size)


def assert_attractor(f, state, interactions=None, spare_layers=0, tolerance=1e-7):
    """At rest, one layer per agent at most, stable, and with the energy and labels that it claims."""
    x, b, A = linear_system(f, state, interactions, spare_layers)
    agents = len(state.labels)
    velocity, active = b - A @ x, x > 0
    assert state.converged
    assert (x >= 0).all()
    assert np.abs(velocity[active]).max(initial=0) < tolerance * state.J
    assert velocity[~active].max(initial=0) < tolerance * state.J
    assert (np.linalg.eigvalsh(A[np.ix_(active, active)]) > 0).all()
    rows = x.reshape(agents, -1)
    assert ((rows > 0).sum(axis=1) <= 1).all()
    assert np.array_equal(rows[np.arange(agents), state.labels] * (state.amount > 0), rows.sum(axis=1))
    assert np.array_equal(rows.sum(axis=1), state.amount)
    assert (state.labels[state.amount == 0] == -1).all()
    energy = agents * state.J / 2 - b @ x + x @ A @ x / 2
    assert abs(state.energy - energy) < 1e-9 * agents * state.J


def random_compatibility(rng, agents, density=1.0, mean=0.0):
    upper = np.triu(rng.normal(mean, 1, (agents, agents)) * (rng.random((agents, agents)) < density))
    return upper + np.triu(upper, 1).T


def random_problem(seed):
    """f and the options of `solve`, with any mix of the general parameters."""
    rng = np.random.default_rng(seed)
    agents, layers = int(rng.integers(1, 15)), [None, 1, 2, 4][rng.integers(4)]
    density, mean = rng.choice([0.2, 1]), rng.choice([-1, 0, 0.5])
    f = random_compatibility(rng, agents, density, mean)
    ground = [None, 0.7, rng.normal(0.5, 2, agents)][rng.integers(3)]
    options = {"layers": layers, "inhibition": rng.choice([0, 0.3]), "ground": ground}
    if layers and rng.random() < 0.5:
        f = np.array([random_compatibility(rng, agents, density, mean) for _ in range(layers)])
    if layers and rng.random() < 0.3:
        options["inhibition"] = rng.random(layers)
    if layers and rng.random() < 0.3:
        options["preference"] = rng.normal(size=(agents, layers))
    if layers and rng.random() < 0.4:
        root = rng.uniform(0.7, 1.4, (agents, layers + (ground is not None)))
        exclusion = 1 + rng.choice([0, 0.3]) * (1 - np.eye(root.shape[1]))
        options["interactions"] = root[:, :, None] * root[:, None] * exclusion
    return np.round(f) if rng.random() < 0.25 else f, options  # whole numbers make ties
