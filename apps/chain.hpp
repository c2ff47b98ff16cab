#pragma once

#include "new_folders.hpp"
#include "run_steps.hpp"

namespace clkit::cli {

/// The commands of one line, joined by `then`, with the files that they are run on.
class Chain {
 public:
  struct Link {
    std::shared_ptr<StepCommand> command;
    std::string name;
    std::string settings;
    std::string output;  ///< Its -o, if any.
    std::string preview;
  };

  explicit Chain(Team& team) : job_(&team) {}

  Job& job() { return job_; }
  /// `@FILE` stands for the files that it lists.
  void set_inputs(const std::vector<std::string>& words);
  void append(Link link) { links_.push_back(std::move(link)); }
  void run();

 private:
  /// The links from `first` on, planned for one array.
  struct Plan {
    ArrayInfo info;
    Data input;
    std::size_t first = 0;
    std::vector<ReadyStep> steps = {};

    [[nodiscard]] const ArrayInfo& result() const { return steps.empty() ? info : steps.back().step.output; }
    [[nodiscard]] bool has_blocks() const;
  };

  void check_usage() const;
  [[nodiscard]] std::string history(std::size_t link, std::span<const std::string> inputs) const;

  Plan open(const std::string& path);
  void extend(Plan& plan, std::size_t end, std::span<const std::string> inputs, bool surveys);
  void reserve_outputs(Plan& plan, const std::string& input);
  std::string place(const std::string& given, const std::string& input);
  void survey(std::size_t end);
  void check_output_names();
  void check_inputs(std::size_t end);

  bool works_in_blocks(const std::string& input);
  void share_if_possible(const Plan& plan);
  void run_one();
  void run_each();
  void run_joined(std::size_t link);
  Plan open_frames();
  Plan gather_frames(std::size_t link);

  NewFolders folders_;  // Outlives the files in them.
  Job job_;
  std::vector<std::string> inputs_;
  std::vector<Link> links_;
};

}  // namespace clkit::cli
