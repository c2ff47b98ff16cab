#include "runtime/kernel_dump.hpp"

#include <xxhash.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "runtime/fail.hpp"

namespace clkit {

void dump_if_asked(const KernelSpec& spec) {
  const char* folder = std::getenv("CLKIT_DUMP_KERNELS");
  if (folder == nullptr || *folder == '\0') return;
  const std::string text = assemble(spec.source, spec.defines);
  const std::filesystem::path name =
      fmt::format("{}-{:016x}.cl", spec.entry, XXH3_64bits(text.data(), text.size()));
  const std::filesystem::path path = folder / name.filename();
  std::error_code shows_on_writing;
  std::filesystem::create_directories(folder, shows_on_writing);
  if (!(std::ofstream{path} << text << std::flush))
    fail("CLKIT_DUMP_KERNELS: cannot write {}", path.string());
}

}  // namespace clkit
