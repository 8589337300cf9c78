"""Reading and writing files. Knows nothing of contours, matches or faces."""
