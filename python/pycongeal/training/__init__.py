"""Training of CLKN's feature networks, behind ``pycongeal train``.

Every module but `_recipe` needs PyTorch.
"""
