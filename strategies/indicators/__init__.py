"""Every indicator, declared once as a formula and computed by Numba kernels."""
