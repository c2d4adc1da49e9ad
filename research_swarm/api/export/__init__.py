"""`export`: a run as an ordinary Git repository, which needs nothing of ours."""
