"""Change a project's manifest, its lock file and its environment, through the project's own tool."""
