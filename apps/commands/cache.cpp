#include "clkit/runtime/cache.hpp"

#include <fmt/format.h>

#include "clkit/ops/arithmetic.hpp"
#include "clkit/ops/gaussian_smoothing.hpp"
#include "clkit/ops/gradient.hpp"
#include "clkit/ops/sigma_clip.hpp"
#include "commands.hpp"
#include "step.hpp"

namespace clkit::cli {
namespace {

constexpr const char* no_folder = "there is no cache folder: set CLKIT_CACHE_DIR, XDG_CACHE_HOME or HOME";

void list(Report& report) {
  const BinaryCache cache;
  std::vector<Record> records;
  Index total = 0;
  for (const CacheEntry& entry : cache.list()) {
    records.push_back({{"path", entry.path.string()},
                       {"program", entry.program},
                       {"device", entry.device},
                       {"bytes", entry.bytes},
                       {"damaged", entry.program.empty()}});
    report.add_line(fmt::format("{:>7} KiB  {:<28} {}", ceil_div(entry.bytes, 1024),
                                entry.program.empty() ? "(damaged)" : entry.program, entry.device));
    total += entry.bytes;
  }
  report.add({"directory", cache.directory().string()});
  report.add({"entries", records});
  report.add_line(cache.directory().empty() ? no_folder
                                            : fmt::format("{} programs, {} KiB, in {}", records.size(),
                                                          ceil_div(total, 1024), cache.directory().string()));
  report.print();
}

void clear(Report& report) {
  const Index removed = BinaryCache().clear();
  report.add({"removed", removed});
  report.add_line(fmt::format("removed {} programs", removed));
  report.print();
}

template <class Plan, class T>
View<T> apply_plan(Plan plan, Queue& queue, const View<T>& input) {
  Array<T> output{queue.context(), plan.output_shape()};
  plan(queue, input, output);
  return output;
}

// Plans are run as well as made, because some drivers finish compiling only at the first launch.
template <class T>
void run_operations(Queue& queue, const Shape& shape) {
  const Array<T> array{queue.context(), shape};
  queue.upload_blocks(array, [](Index, std::span<T> block) { std::ranges::fill(block, T{1}); });
  Scale<T>{queue}(queue, array, 1);
  const View<T> gradient = apply_plan(Gradient<T>{queue, shape}, queue, array);
  Add<T>{queue}(queue, array, apply_plan(Divergence<T>{queue, gradient.shape()}, queue, gradient));
  for (int axis = -1; axis < array.rank(); ++axis) {
    SigmaClip<T> clip{queue, shape, {.axis = axis < 0 ? std::nullopt : std::optional(axis)}};
    clip(queue, {array}, {Array<T>{queue.context(), clip.output_shape()}});
  }
  if (array.rank() == 3) {
    SigmaClip<T> stack{queue, shape, {.axis = 0, .center = Average::median, .spread = Spread::mad}};
    stack(queue, {array}, {Array<T>{queue.context(), stack.output_shape()}});
  }
  if (array.rank() < 2) return;
  const Covariance kernel = Beam{4, 4}.in_pixels(unit_pixels);
  GaussianSmoothing<T>{queue, shape, kernel}(queue, array, Array<T>{queue.context(), shape});
}

/// As from a FITS file of integers to one of results.
void run_conversions(Job& job) {
  io::StoredType result_type = job.real_type();
  result_type.big_endian = true;
  job.stream({.shape = {1},
              .type = {.kind = io::NumberKind::signed_integer, .bytes = 2, .big_endian = true},
              .read = [](Index, std::span<std::byte> bytes) { std::ranges::fill(bytes, std::byte{}); }},
             {}, {.shape = {1}, .type = result_type, .write = [](Index, std::span<const std::byte>) {}});
}

void warm(Job& job, const Shape& shape) {
  const BinaryCache cache;
  if (cache.directory().empty()) throw Error(no_folder);
  job.in_precision([&]<class T>(T) { run_operations<T>(job.queue(), shape); });
  run_conversions(job);
  job.queue().finish();
  if (cache.list().empty()) throw Error(cache.directory().string() + ": cannot store programs there");
  const BuildCounts builds = job.queue().context().build_counts();
  job.report().add_line(fmt::format("{} programs compiled and {} cached already for {}", builds.compiled,
                                    builds.loaded, job.queue().device().name));
  job.finish();
}

void add_report_command(Options options, void (*run)(Report&)) {
  const auto report = std::make_shared<Report>();
  declare_report_options(options, *report);
  options.on_run([=] { run(*report); });
}

void declare_command(Options program) {
  Options cache = program.command("cache", "List, clear or warm the cache of compiled programs",
                                  "cache warm --shape 4096,4096");
  add_report_command(cache.command("list", "Show the cached programs", "cache list --json"), list);
  add_report_command(cache.command("clear", "Remove the cached programs", "cache clear"), clear);

  Options options = cache.command("warm", "Compile the programs for arrays of one shape ahead of their use",
                                  "cache warm --shape 64,4096,4096");
  const auto job = std::make_shared<Job>();
  const auto shape = std::make_shared<Shape>();
  const auto to_extent = [](const std::string& text) { return to_integer(text, 1, Index{1} << 30); };
  options.add("--shape", "N,N[,N]", "The shape to prepare for (default: 1024,1024)",
              store_list(*shape, to_extent));
  job->declare_device_options(options);
  options.on_run([=] { warm(*job, shape->empty() ? Shape{1024, 1024} : *shape); });
}

const CommandEntry entry{930, declare_command};

}  // namespace
}  // namespace clkit::cli
