"""The data plane: files stored under the SHA-256 of their content, and moved by HTTP."""

# Where a site serves its agents.
INPUTS_PATH = "/v1/site/inputs"
RESULTS_PATH = "/v1/site/results"
ATTEMPT_HEADER = "Attempt"  # whose result an upload is
