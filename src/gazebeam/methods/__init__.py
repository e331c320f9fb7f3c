"""The enhancement methods: one module a family, and the catalogue that names them."""
