#include "chain.hpp"

#include <fmt/ranges.h>

#include <filesystem>
#include <map>

#include "clkit/io/frames.hpp"
#include "file_names.hpp"

namespace clkit::cli {
namespace {

namespace fs = std::filesystem;

std::string output_name(const Chain::Link& link, const std::string& input, bool is_complex = false) {
  const Content array = is_complex ? Content::complex : Content::real;
  return file_name(link.output, input, link.command->product() == Product::table ? Content::table : array);
}

std::string result_table_name(const Chain::Link& link, const std::string& input) {
  return file_name(link.command->result_table(), input, Content::table);
}

std::string preview_name(const Chain::Link& link, const std::string& input) {
  if (!is_folder(link.preview)) return link.preview;
  const fs::path array = file_name(link.output.empty() ? link.preview : link.output, input, Content::real);
  return link.preview / array.filename().replace_extension(".png");
}

}  // namespace

void Chain::set_inputs(const std::vector<std::string>& words) {
  inputs_ = words.empty() ? std::vector<std::string>(1) : input_names(words);
}

std::string Chain::history(std::size_t link, std::span<const std::string> inputs) const {
  return job_.history(fmt::format("{}{}{}{}", link > 0 ? "then " : "", links_[link].name,
                                  link > 0 ? "" : list_names(inputs), links_[link].settings));
}

Chain::Plan Chain::open(const std::string& path) {
  if (!path.empty()) job_.report().add({"input", path});
  if (links_[0].command->own_input()) return {links_[0].command->open(job_, path), {}};
  io::Reader& reader = job_.open_input(path);
  return {array_info(reader), {&reader}};
}

/// Plans the links up to `end`. With `surveys`, this is the only array that they will see.
void Chain::extend(Plan& plan, std::size_t end, std::span<const std::string> inputs, bool surveys) {
  const auto require_one_result = [&](const std::string& path, const char* advice) {
    if (!path.empty() && inputs.size() < inputs_.size())
      throw UsageError(path + ": one file cannot take the results of several inputs" + advice);
  };
  for (std::size_t link = plan.first + plan.steps.size(); link < end; ++link) {
    StepCommand& command = *links_[link].command;
    const ArrayInfo& input = plan.result();
    if (input.is_complex && !command.takes_complex()) {
      const std::string source =
          link == 0 ? "holds " + input.stored_types[0].name() : links_[link - 1].name + " gives complex";
      input.refuse(fmt::format("{} values, and {} needs real ones", source, links_[link].name));
    }
    if (surveys && command.surveys()) command.survey(input);
    Step step = command.plan(job_, input);
    step.output.header.add_history(history(link, inputs));
    for (SideOutput& side : step.more_outputs) {
      side.header.add_history(history(link, inputs));
      if (!is_folder(side.path)) {
        require_one_result(side.path, "; name a folder, with / at its end");
      } else if (inputs.size() > 1) {
        throw UsageError(side.path + ": the inputs give one result, so this must be a file");
      }
    }
    require_one_result(step.side_table, "");
    plan.steps.push_back({links_[link].name, std::move(step)});
  }
}

/// The name of a further array, whose folder is known only once its step is planned.
std::string Chain::place(const std::string& given, const std::string& input) {
  if (is_folder(given) && job_.leads()) folders_.make(given);
  return file_name(given, input, Content::real);
}

void Chain::reserve_outputs(Plan& plan, const std::string& input) {
  for (std::size_t n = 0; n < plan.steps.size(); ++n) {
    auto& [name, step, result, side_writers] = plan.steps[n];
    const Link& link = links_[plan.first + n];
    const Shape& shape = step.output.shape;
    const bool is_complex = step.output.is_complex;
    const io::StoredType values = is_complex ? job_.complex_type() : job_.real_type();
    if (!link.output.empty()) {
      const std::string path = output_name(link, input, is_complex);
      job_.report().add({"output", path});
      if (link.command->product() == Product::table) {
        if (job_.makes_files()) result.table = &job_.reserve_file(path);
      } else {
        result.writer = &job_.reserve_output(path, shape, values, step.output.header);
        job_.report().add({"shape", shape});
        if (!link.preview.empty() && job_.makes_files())
          job_.reserve_preview(preview_name(link, input), path, step.output.header);
      }
    } else if (!link.preview.empty()) {
      const std::string preview = preview_name(link, input);
      result.writer =
          &job_.reserve_output(unkept_name(preview, input, is_complex), shape, values, step.output.header);
      job_.only_preview(preview, *result.writer, step.output.header, input.empty() ? name : input);
    }
    if (!link.command->result_table().empty()) step.side_table = result_table_name(link, input);
    if (!step.side_table.empty() && job_.makes_files())
      result.side_table = &job_.reserve_file(step.side_table);
    for (const SideOutput& side : step.more_outputs) {
      const io::StoredType type = side.is_count ? io::stored_type_of<std::int64_t>() : job_.real_type();
      side_writers.push_back(side.path.empty() ? nullptr
                                               : &job_.reserve_output(place(side.path, input),
                                                                      side.shape.empty() ? shape : side.shape,
                                                                      type, side.header));
    }
  }
}

/// Shows every input to those of the first `end` links that ask for it.
void Chain::survey(std::size_t end) {
  for (std::size_t link = 0; link < end; ++link) {
    if (!links_[link].command->surveys()) continue;
    for (const std::string& path : inputs_) {
      Plan plan = open(path);
      extend(plan, link, {&path, 1}, false);
      links_[link].command->survey(plan.result());
      job_.close_files();
    }
  }
}

void Chain::check_output_names() {
  std::vector<std::string> paths = links_[0].command->side_paths();
  for (std::string& path : paths) path = place(path, inputs_[0]);
  for (const Link& link : links_) {
    paths.push_back(output_name(link, inputs_[0]));
    paths.push_back(preview_name(link, inputs_[0]));
    paths.push_back(result_table_name(link, inputs_[0]));
  }
  std::erase(paths, "");
  job_.check_names(paths);
}

/// Finds what is wrong with any input or output before the first is written.
void Chain::check_inputs(std::size_t end) {
  if (!job_.leads()) return;
  std::map<std::string, std::vector<const std::string*>> users;  // of each file that is read
  std::map<std::string, const std::string*> makers;
  for (const std::string& path : inputs_) {
    Plan plan = open(path);
    extend(plan, end, {&path, 1}, false);
    for (const std::string& read : job_.input_paths()) users[resolved(read)].push_back(&path);
    for (std::size_t n = 0; n < end; ++n) {
      const Link& link = links_[n];
      const Step& step = plan.steps[n].step;
      const auto claim = [&](const std::string& name) {
        const auto [earlier, is_new] = makers.emplace(resolved(name), &path);
        if (!is_new && earlier->second == &path) throw UsageError(name + ": named for two outputs");
        if (!is_new)
          throw UsageError(
              fmt::format("{}: would be the output of both {} and {}", name, *earlier->second, path));
      };
      if (!link.output.empty()) claim(output_name(link, path, step.output.is_complex));
      for (const SideOutput& side : step.more_outputs) {
        if (!side.path.empty()) claim(place(side.path, path));
      }
      if (!link.command->result_table().empty()) claim(result_table_name(link, path));
      if (!link.preview.empty()) claim(preview_name(link, path));
    }
    reserve_outputs(plan, path);
    job_.close_files();
  }
  for (const auto& [output, maker] : makers) {
    for (const std::string* user : users[output]) {
      if (user != maker)
        throw UsageError(fmt::format("{}: is the output of {}, and is needed for {}", output, *maker, *user));
    }
  }
  job_.report().forget_results();
}

bool Chain::Plan::has_blocks() const {
  return std::ranges::any_of(steps, [](const ReadyStep& ready) { return ready.step.plan != nullptr; });
}

bool Chain::works_in_blocks(const std::string& input) {
  Plan plan = open(input);
  extend(plan, links_.size(), {&input, 1}, false);
  job_.close_files();
  job_.report().forget_results();
  return plan.has_blocks();
}

void Chain::share_if_possible(const Plan& plan) {
  if (plan.has_blocks()) return job_.work_together();
  for (const ReadyStep& ready : plan.steps)
    job_.note_unshared(ready.name, "it does not work in separate blocks");
}

void Chain::run_one() {
  Plan plan = open(inputs_[0]);
  if (links_[0].command->own_input() && job_.leads()) check_output_names();
  extend(plan, links_.size(), inputs_, true);
  share_if_possible(plan);
  reserve_outputs(plan, inputs_[0]);
  run_steps(job_, plan.info, plan.input, plan.steps);
}

void Chain::run_each() {
  survey(links_.size());
  check_inputs(links_.size());
  const std::size_t members = job_.call_team();
  job_.queue();
  const auto run_file = [&](std::size_t number) {
    const std::string& path = inputs_[number];
    try {
      job_.progress().start_file(static_cast<Index>(number), std::ssize(inputs_));
      Plan plan = open(path);
      extend(plan, links_.size(), {&path, 1}, false);
      reserve_outputs(plan, path);
      run_steps(job_, plan.info, plan.input, plan.steps);
      job_.commit();
      job_.report().end_file(path, number);
    } catch (const Error& error) {
      if (links_.back().output.empty() || (members == 1 && number == 0)) throw;
      if (members > 1 && dynamic_cast<const stream::OverBudget*>(&error)) throw;
      if (members > 1)
        throw Error(fmt::format("{} (the outputs that were written are complete)", error.what()));
      throw Error(
          fmt::format("{} (the first {} of {} inputs are done)", error.what(), number, inputs_.size()));
    }
  };
  if (inputs_.size() >= members || !works_in_blocks(inputs_[0]))
    return job_.share_files(inputs_.size(), run_file);
  job_.work_together();
  for (std::size_t number = 0; number < inputs_.size(); ++number) run_file(number);
}

Chain::Plan Chain::open_frames() {
  ArrayInfo all;
  io::Reader& reader = job_.open_frames(inputs_, [&](const io::FileInfo& file) {
    const ArrayInfo info = array_info(file);
    all.add_storage(info);
    links_[0].command->survey(info);
  });
  Plan plan{array_info(reader), {&reader}};
  plan.info.add_storage(all);
  return plan;
}

/// Takes each input through the links before `link`, into one store of frames.
Chain::Plan Chain::gather_frames(std::size_t link) {
  survey(link);
  check_inputs(link);
  std::optional<ArrayInfo> all;
  std::vector<Index> ends;
  bool needs_double = false;
  for (const std::string& path : inputs_) {
    Plan plan = open(path);
    extend(plan, link, {&path, 1}, false);
    const ArrayInfo& result = plan.result();
    if (result.is_complex) result.refuse("complex frames cannot be stacked");
    if (!all) all = {result.name, {}, result.header};
    all->shape = io::with_frames(all->shape, all->name, result.shape, result.name);
    all->add_storage(result);
    ends.push_back(element_count(all->shape));
    links_[link].command->survey(result);
    needs_double = needs_double || job_.uses_double();
    job_.close_files();
  }
  job_.fix_precision(needs_double);
  job_.work_together();
  const stream::Port store = job_.make_store(all->shape, job_.real_type());
  job_.share_files(inputs_.size(), [&](std::size_t n) {
    job_.progress().start_file(static_cast<Index>(n), std::ssize(inputs_));
    Plan plan = open(inputs_[n]);
    extend(plan, link, {&inputs_[n], 1}, false);
    reserve_outputs(plan, inputs_[n]);
    plan.steps.back().result.store = store.part(n == 0 ? 0 : ends[n - 1], plan.result().shape);
    run_steps(job_, plan.info, plan.input, plan.steps);
    job_.commit();
  });
  job_.progress().start_file(0, 1);
  job_.report().forget_results();
  return {*all, {.store = store}, link};
}

void Chain::run_joined(std::size_t link) {
  Plan plan = link == 0 ? open_frames() : gather_frames(link);
  job_.report().add({"inputs", std::ssize(inputs_)});
  extend(plan, links_.size(), inputs_, true);
  share_if_possible(plan);
  reserve_outputs(plan, inputs_[0]);
  run_steps(job_, plan.info, std::move(plan.input), plan.steps);
}

void Chain::run() {
  check_usage();
  if (!job_.report().quiet && job_.leads()) job_.progress().enable();
  for (const Link& link : links_) {
    if (!job_.leads()) break;
    if (is_folder(link.output)) folders_.make(link.output);
    if (is_folder(link.preview)) folders_.make(link.preview);
    if (is_folder(link.command->result_table())) folders_.make(link.command->result_table());
  }
  const auto joining =
      std::ranges::find_if(links_, [](const Link& link) { return link.command->joins_inputs(); });
  try {
    if (inputs_.size() == 1) {
      run_one();
    } else if (joining == links_.end()) {
      run_each();
    } else {
      run_joined(joining - links_.begin());
    }
    job_.finish();
  } catch (...) {
    job_.close_files();
    throw;
  }
}

}  // namespace clkit::cli
