# clkit
