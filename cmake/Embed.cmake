# Run as a script: writes OUTPUT, a C++ table of every .cl file under ROOT.
file(GLOB_RECURSE paths RELATIVE ${ROOT} ${ROOT}/*.cl)
set(table "")
foreach(path IN LISTS paths)
  file(READ ${ROOT}/${path} text)
  string(APPEND table "{\"${path}\", R\"clkit_source(${text})clkit_source\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"runtime/embedded_files.hpp\"

std::span<const clkit::EmbeddedFile> clkit::embedded_files() {
  static constexpr EmbeddedFile files[] = {\n${table}};
  return files;
}
")
