# clkit::io
