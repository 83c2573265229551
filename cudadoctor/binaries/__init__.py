"""Readers for the formats of libraries and GPU code. They read files, and never load one."""
