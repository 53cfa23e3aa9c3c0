"""hse_psr"""
