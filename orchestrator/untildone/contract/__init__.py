"""Readers that turn options and files into one frozen `Contract` and its `Settings`."""
