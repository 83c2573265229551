"""What a repair saves before it changes a file, and how that is put back."""
