// The members of Job by which several devices or ranks do one job.

#include <fmt/format.h>

#include "device_choice.hpp"
#include "job.hpp"
#include "team/shared_files.hpp"

namespace clkit::cli {
namespace {

constexpr const char* too_little_memory = "it needs more than one device's part of the memory";

}  // namespace

bool Job::leads() const { return team_ == nullptr || team_->leads(); }

bool Job::has_team() const { return team_ != nullptr && team_->is_summoned(); }

int Job::call_team() {
  if (team_ == nullptr || !(team_->has_ranks() || may_name_several(device_))) return 1;
  if (!team_->is_summoned()) {
    const int members = team_->has_ranks() ? team_->size() : static_cast<int>(choose_devices().size());
    if (members == 1) return 1;
    team_->summon(members, first_wide_input_);
  }
  if (!part_of_budget_) {
    first_wide_input_ = team_->orders();
    // By default the host's memory is divided, since that is what the members have in common.
    Device host = queue().device();
    host.shares_host_memory = true;
    const Index bytes = stream::Limits{budget_, host}.bytes() / team_->members_on_machine();
    part_of_budget_ = {std::max<Index>(1, bytes), budget_.scratch_folder};
    team_->gather();
  }
  return team_->size();
}

void Job::work_together() { works_together_ = call_team() > 1; }

void Job::note_unshared(const std::string& name, const std::string& cause) {
  if (!leads() || team_ == nullptr) return;
  if (!team_->has_ranks() && !(may_name_several(device_) && (has_team() || choose_devices().size() > 1)))
    return;
  report_.add_notice(fmt::format("{} ran on {}, since {}", name,
                                 team_->has_ranks() ? "rank 0 alone" : "the first device alone", cause));
}

void Job::meet() {
  const auto synchronize = [&] {
    for (const auto& store : shared_stores_) {
      if (const auto file = store.lock()) file->synchronize();
    }
  };
  synchronize();
  team_->gather();
  synchronize();
}

void Job::share_files(std::size_t count, const std::function<void(std::size_t)>& work) {
  if (call_team() == 1) {
    for (std::size_t file = 0; file < count; ++file) work(file);
    return;
  }
  const bool worked_together = std::exchange(works_together_, false);
  std::vector<std::byte> is_too_large(count);
  meet();
  for (std::size_t file = 0; (file = team_->take()) < count;) {
    try {
      work(file);
    } catch (const stream::OverBudget&) {
      close_files();
      report_.forget_results();
      is_too_large[file] = std::byte{1};
    }
  }
  works_together_ = true;
  pool(is_too_large);
  on_first_device([&] {
    for (std::size_t file = 0; file < count; ++file) {
      if (is_too_large[file] == std::byte{}) continue;
      work(file);
      note_unshared("the work on some files", too_little_memory);
    }
  });
  works_together_ = worked_together;
}

io::Writer& Job::reserve_shared_output(const std::string& path, const Shape& shape,
                                       const io::StoredType& type, const io::Header& header) {
  io::Writer* const own = leads() ? &writers_.emplace_back(path, shape, type, header, existing()) : nullptr;
  const Index data_start = team_->from_leader(own ? own->data_start() : 0);
  share_file(*team_, own ? &own->file() : nullptr, [&](const io::Unfinished& file) -> io::OutputFile& {
    return writers_.emplace_back(path, shape, type, file, data_start).file();
  });
  return writers_.back();
}

void Job::hand_in_outputs() {
  for (io::Writer& writer : writers_) {
    for (const Index bytes : team_->gather(leads() ? 0 : writer.leave())) writer.count_written(bytes);
  }
  if (!leads()) writers_.clear();
}

stream::Port Job::make_store(const Shape& shape, const io::StoredType& type) {
  if (!works_together_) return stream::make_store(queue(), shape, type, whole_budget());
  const Index bytes = element_count(shape) * type.bytes;
  const std::shared_ptr<io::OutputFile> file = shared_scratch(*team_, budget_.scratch_folder, bytes);
  shared_stores_.push_back(file);
  usage_.scratch_file_bytes = std::max(usage_.scratch_file_bytes, bytes);
  return {
      .shape = shape,
      .type = type,
      .read = [file](Index position, std::span<std::byte> to) { file->read_at(position, to); },
      .write = [file](Index position, std::span<const std::byte> from) { file->write_at(position, from); },
      .access = io::Access::concurrent};
}

void Job::on_first_device(const std::function<void()>& work) {
  if (!works_together_) return work();
  if (pipeline_) pipeline_->release();
  meet();
  std::string shortfall;
  if (leads()) {
    works_together_ = false;
    has_all_memory_ = true;
    try {
      work();
    } catch (const stream::OverBudget& error) {
      shortfall = error.what();
    }
    if (pipeline_) pipeline_->release();
    has_all_memory_ = false;
    works_together_ = true;
  }
  meet();
  shortfall = team_->from_leader(shortfall);
  if (!shortfall.empty()) throw stream::OverBudget(shortfall);
}

void Job::stream_shared(const std::string& name, const stream::Port& input,
                        std::span<const stream::Operation> operations, const stream::Port& output) {
  if (!works_together_) return stream(input, operations, output);
  stream::PipelineOptions options = pipeline_options();
  Index fewest = 0;
  do {
    Index own = 0;
    try {
      own = pipeline().count_blocks(input, operations, output, options);
    } catch (const stream::OverBudget&) {
      own = 0;
    }
    const auto [least, most] = std::ranges::minmax(team_->gather(own));
    fewest = least;
    options.least_blocks = most;
  } while (fewest > 0 && fewest < options.least_blocks);

  if (fewest < 2) {
    on_first_device([&] { stream(input, operations, output); });
    return note_unshared(name, fewest == 1 ? "its work is one block" : too_little_memory);
  }
  options.take_block = [&](Index blocks) {
    if (blocks != fewest) throw Error("the free memory changed while the job was divided; set --memory");
    return team_->take();
  };
  stream::Usage usage = pipeline().run(input, operations, output, options);
  if (!leads()) usage.passes = 0;
  record(usage);
  meet();
}

void Job::pool(std::span<std::byte> bytes) {
  if (!works_together_) return;
  for (const std::string& other :
       team_->gather({reinterpret_cast<const char*>(bytes.data()), bytes.size()})) {
    for (std::size_t n = 0; n < bytes.size(); ++n) bytes[n] |= static_cast<std::byte>(other[n]);
  }
}

}  // namespace clkit::cli
