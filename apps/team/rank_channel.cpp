#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "channel.hpp"
#include "clkit/error.hpp"

namespace clkit::cli {
namespace {

namespace fs = std::filesystem;

long number_in(const char* variable) {
  const char* const text = std::getenv(variable);
  return text ? std::strtol(text, nullptr, 10) : 0;
}

/// As Open MPI, the launchers that speak PMI (MPICH, Intel MPI), and srun with PMIx tell it.
long launched_ranks() {
  if (const char* const choice = std::getenv("CLKIT_MPI"); choice && *choice) {
    if (choice == std::string_view("off")) return 1;
    throw Error(fmt::format("CLKIT_MPI is '{}', and can only be 'off'", choice));
  }
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const long ranks = number_in(variable)) return ranks;
  }
  return std::getenv("PMIX_RANK") ? number_in("SLURM_STEP_NUM_TASKS") : 1;
}

[[noreturn]] void refuse(long ranks, const std::string& cause) {
  throw Error(fmt::format("started as one of {} MPI ranks, but {}; CLKIT_MPI=off lets each work on its own",
                          ranks, cause));
}

}  // namespace

std::unique_ptr<Channel> rank_channel() {
  const long ranks = launched_ranks();
  if (ranks < 2) return nullptr;
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  fs::path module = folder / CLKIT_MPI_MODULE;
  if (!fs::exists(module)) module = (folder / CLKIT_MODULE_FOLDER / CLKIT_MPI_MODULE).lexically_normal();
  if (!fs::exists(module))
    refuse(ranks, fmt::format("this clkit was built or installed without MPI (no {})", module.string()));
  // Global, for MPI's own plug-ins.
  void* const library = ::dlopen(module.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* const entry = library ? ::dlsym(library, "clkit_open_mpi_channel") : nullptr;
  if (entry == nullptr) refuse(ranks, fmt::format("MPI cannot be loaded ({})", ::dlerror()));
  std::unique_ptr<Channel> channel{reinterpret_cast<decltype(&clkit_open_mpi_channel)>(entry)()};
  if (channel->size() != ranks)
    refuse(ranks, "the launcher belongs to another MPI than clkit was built with");
  return channel;
}

}  // namespace clkit::cli
