"""The hold of `protect`, in each installer's own settings."""
