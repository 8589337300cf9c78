"""The commands. Nothing here loads NumPy, numba or OpenCV until the arguments are parsed."""
