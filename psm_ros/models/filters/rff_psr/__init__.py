"""rff_psr"""
