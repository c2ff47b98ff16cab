pkg_check_modules(CFITSIO REQUIRED IMPORTED_TARGET GLOBAL cfitsio)

add_library(clkit_io STATIC
  beam.cpp
  beam_cards.cpp
  beam_table.cpp
  decode.cpp
  fits_cards.cpp
  fits_reader.cpp
  frames.cpp
  header.cpp
  input_file.cpp
  npy_header.cpp
  npy_reader.cpp
  output_file.cpp
  pixel_matrix.cpp
  plain_reader.cpp
  reader.cpp
  text.cpp
  wcs_axes.cpp
  wcs_cards.cpp
  writer.cpp)
add_library(clkit::io ALIAS clkit_io)
clkit_source_target(clkit_io)
target_link_libraries(clkit_io PRIVATE PkgConfig::CFITSIO fmt::fmt)
