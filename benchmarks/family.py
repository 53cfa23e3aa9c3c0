"""Reproduces the thesis's findings. Usage: python benchmarks/family.py [SECTION...]"""

import sys

from findings.gram import gram
from findings.hmm import hmm, tracing
from findings.kalman import kalman, lasso
from findings.psrnn import factored, psrnn
from findings.rff_psr import rff_psr

SECTIONS = {f.__name__: f for f in (kalman, lasso, hmm, tracing, gram, psrnn, factored, rff_psr)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - SECTIONS.keys():
        sys.exit(f"no section {min(unknown)}; choose from {', '.join(SECTIONS)}")
    for name in sys.argv[1:] or SECTIONS:
        print(f"\n## {name}\n")
        SECTIONS[name]()
