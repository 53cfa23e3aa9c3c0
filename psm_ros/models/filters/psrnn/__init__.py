"""psrnn"""
