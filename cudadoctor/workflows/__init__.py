"""Each command's steps, in order. Nothing here prints or exits."""
