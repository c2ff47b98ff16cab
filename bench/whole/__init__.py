"""What commands.py needs to time whole commands, from file to file."""
