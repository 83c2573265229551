"""Find the releases that cure a fault, and prove a plan before it touches the environment."""
