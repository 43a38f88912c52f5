"""From formulas to numbers: series, windows over them, their program and its kernels."""
