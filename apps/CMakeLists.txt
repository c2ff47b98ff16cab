# the command
