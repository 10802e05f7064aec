"""The table of steps, the local runner and artefacts."""
