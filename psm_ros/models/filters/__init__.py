"""A folder for each kind of model. `models/registry.py` lists them."""
