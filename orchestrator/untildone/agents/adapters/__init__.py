"""One adapter for each agent CLI: arguments in, typed signals out."""
