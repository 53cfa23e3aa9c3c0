"""rff_psr_thesis"""
