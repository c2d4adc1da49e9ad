import ast

import pytest

from research_swarm.lab.mutation.stubs import why_stub
from research_swarm.lab.mutation.symbols import Symbol

STUBS = [
    "def f(x): ...",
    "def f(x): print('to do')",
    "def f(x): return NotImplemented",
    "def f(x): return -1.5 * 2",
    "def f(x): return np.zeros(3)",
    "def f(x): return []",
    "A = 0.065\ndef f(x): return A",
    "def f(x):\n if x < 0: raise ValueError\n return 0.5",
    "def f(x):\n if x: return 1\n else: return 1",
    "def f(x):\n return 1\n return x",
    "def f(x):\n y = x * 2\n raise NotImplementedError('later')",
    "f = lambda x: 3",
    "class F: pass",
    "class F:\n def __init__(self, n): self.n = n\n def estimate(self): return 42",
]
REAL = [
    "def f(x): return x",
    "def f(): return random.random()",
    "def f(x):\n out = []\n out.append(x)\n return out",
    "def f(x):\n n = 0\n for _ in x: n += 1\n return n",
    "def f(x):\n if x > 0: return True\n return False",
    "def f(x):\n for y in x:\n  if y: return True",
    "def f(x):\n if x < 0: raise ValueError\n return True",
    "def f(self, x): self.n += x",
    "def f(x):\n if x > 1: raise NotImplementedError\n return x",
    "def f(x):\n def g(): return x\n return g",
    "def f(x): yield x",
    "A = 1\ndef f(A): return A",
    "N = 0\ndef bump():\n global N\n N += 1\ndef f(): return N",
    "SEEN = []\ndef add(x): SEEN.append(x)\ndef f(): return SEEN",
    "class F:\n def __init__(self, x): self.mean = sum(x) / len(x)\n def name(self): return 'mean'",
    "class F:\n low: float",
]


@pytest.mark.parametrize("text", STUBS + REAL)
def test_stubs_are_told_from_real_code(text):
    tree = ast.parse(text)
    assert bool(why_stub(Symbol("f.py", "f", tree.body[-1], tree))) == (text in STUBS)
