"""One small adapter for each agent CLI: argv in, typed signals out."""
