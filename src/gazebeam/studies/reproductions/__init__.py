"""The papers' experiments. Each module with a function `reproduce` is one choice of `gazebeam reproduce`."""
