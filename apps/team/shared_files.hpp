#pragma once

#include "clkit/stream/pipeline.hpp"
#include "team.hpp"

// Files that the leader makes and all members write. These functions are meetings.
namespace clkit::cli {

/// `own` is the leader's file, and null for the others. `join` opens it for them, and returns it.
void share_file(Team& team, io::OutputFile* own,
                const std::function<io::OutputFile&(const io::Unfinished&)>& join);

/// A scratch file that is never committed. `folder` may be empty, for the default.
std::shared_ptr<io::OutputFile> shared_scratch(Team& team, std::string folder, Index bytes);

}  // namespace clkit::cli
