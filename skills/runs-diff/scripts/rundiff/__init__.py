"""runs-diff: two arms of training runs in, one verdict out."""
