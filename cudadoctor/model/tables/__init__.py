"""The records that the YAML files of rules/cuda and rules/frameworks are read into."""
