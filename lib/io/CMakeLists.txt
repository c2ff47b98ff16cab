pkg_check_modules(CFITSIO REQUIRED IMPORTED_TARGET GLOBAL cfitsio)
pkg_check_modules(TIFF REQUIRED IMPORTED_TARGET GLOBAL libtiff-4>=4.5)  # the first with error handlers for each file
pkg_check_modules(PNG REQUIRED IMPORTED_TARGET libpng)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
find_package(Threads REQUIRED)

add_library(clkit_io STATIC
  beam.cpp
  beam_cards.cpp
  beam_table.cpp
  canvas.cpp
  convert.cpp
  decode.cpp
  fits_cards.cpp
  fits_reader.cpp
  frames.cpp
  gzip_reader.cpp
  header.cpp
  input_file.cpp
  npy_header.cpp
  npy_reader.cpp
  output_file.cpp
  pixel_matrix.cpp
  plain_reader.cpp
  preview.cpp
  reader.cpp
  stretch.cpp
  text.cpp
  tiff_handle.cpp
  tiff_pages.cpp
  tiff_reader.cpp
  tiff_writer.cpp
  wcs_axes.cpp
  wcs_cards.cpp
  writer.cpp)
add_library(clkit::io ALIAS clkit_io)
clkit_source_target(clkit_io)
target_link_libraries(clkit_io PRIVATE PkgConfig::CFITSIO PkgConfig::PNG PkgConfig::TIFF PkgConfig::ZLIB
                                       fmt::fmt Threads::Threads)
