#include "shared_files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>
#include <random>

#include "clkit/scratch_folder.hpp"

namespace clkit::cli {
namespace {

namespace fs = std::filesystem;

bool spans_machines(const Team& team) { return team.members_on_machine() < team.size(); }

/// Ranks in containers of their own may find another file under the name, or none.
bool all_reach(Team& team, const std::string& name) {
  struct stat file {};
  const std::string identity =
      ::stat(name.c_str(), &file) == 0 ? fmt::format("{} {}", file.st_dev, file.st_ino) : "";
  const std::ptrdiff_t agreeing = std::ranges::count(team.gather(identity), identity);
  return !identity.empty() && agreeing == team.size();
}

}  // namespace

// The file stays without a name if it can, so that it vanishes however the members end.
void share_file(Team& team, io::OutputFile* own,
                const std::function<io::OutputFile&(const io::Unfinished&)>& join) {
  const auto leaders_name = [&] { return team.from_leader(own ? own->working_name() : ""); };
  io::Unfinished file{leaders_name()};
  file.spans_machines = spans_machines(team) || !all_reach(team, file.name);
  if (file.spans_machines) {
    if (own) own->span_machines();
    file.name = leaders_name();
  }
  if (!own) join(file).synchronize();
  team.gather();
}

std::shared_ptr<io::OutputFile> shared_scratch(Team& team, std::string folder, Index bytes) {
  folder = folder.empty() && spans_machines(team) ? "." : scratch_folder(folder);
  const std::string path =
      team.from_leader(fmt::format("{}/clkit-scratch-{:08x}", folder, std::random_device{}()));
  std::shared_ptr<io::OutputFile> file;
  if (team.leads()) {
    file = std::make_shared<io::OutputFile>(path, io::Existing::refuse);
    fs::permissions(file->working_name(), fs::perms::owner_read | fs::perms::owner_write);
    file->expect(bytes);
  }
  share_file(team, file.get(), [&](const io::Unfinished& leaders) -> io::OutputFile& {
    return *(file = std::make_shared<io::OutputFile>(path, leaders));
  });
  return file;
}

}  // namespace clkit::cli
