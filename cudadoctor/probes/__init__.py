"""Scripts that run in child processes, under Python 3.8 or newer. They import nothing else of ours.

A probe defines `probe(request, channel)`. It wraps each thing that can fail in `channel.step(name)`, and
gives values through `channel.say(name=value)`. discover/probing.py has a record for what each probe says.
"""
