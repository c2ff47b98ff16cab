# What the static libraries link to. The build and the installed package both find it here.
set(clkit_core_modules clblast clFFT fmt libxxhash)
# libtiff 4.5 is the first with error handlers for each file.
set(clkit_io_modules cfitsio fmt libpng "libtiff-4 >= 4.5" sndfile zlib)

# Makes the target PkgConfig::clkit_PART_needs, and sets clkit_PART_needs_FOUND. Further arguments go to pkg-config.
macro(clkit_find_needs part)
  find_package(PkgConfig ${ARGN})
  find_package(Threads ${ARGN})
  string(REPLACE " " "" clkit_modules "${clkit_${part}_modules}")
  if(PKG_CONFIG_FOUND AND Threads_FOUND)
    pkg_check_modules(clkit_${part}_needs ${ARGN} IMPORTED_TARGET GLOBAL ${clkit_modules})
  endif()
endmacro()
