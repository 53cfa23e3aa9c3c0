"""factored_psrnn"""
