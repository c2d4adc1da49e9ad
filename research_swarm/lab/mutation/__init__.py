"""Changes to a copy of the code, which tests and experiments must notice.

`probe.py`, `driver.py`, `fork_server.py` and `preloading.py` run in the sandbox, on the run's Python, and import
nothing of the engine.
"""
