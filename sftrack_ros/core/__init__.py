"""What every other part uses: tracks, boxes, settings and compiled kernels."""
