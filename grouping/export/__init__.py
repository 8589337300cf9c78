"""Results as files: JSON, CSV, SVG, DXF, overlays, label images and animations."""
