#pragma once

#include <fmt/format.h>

#include "job.hpp"

namespace clkit::cli {

struct Data;

/// What is known of an array before its values are.
struct ArrayInfo {
  ArrayInfo() = default;
  /// As an aggregate, GCC 12.2 would destroy it twice in `Step{{name, shape, header}, may_throw()}`.
  ArrayInfo(std::string array_name, Shape array_shape, io::Header cards = {}, bool holds_complex = false);

  std::string name;  ///< For messages.
  Shape shape;
  io::Header header;
  bool is_complex = false;
  double count_size = 0;  ///< What one count is worth, if the values still come in whole counts.
  std::vector<io::StoredType> stored_types = {};  ///< Of the files that the values came from.
  /// An array that travels with this one, for a later command of the chain. It is filled in when its step
  /// runs.
  std::shared_ptr<Data> companion = {};

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  /// The axes before the last two.
  [[nodiscard]] Shape planes() const { return {shape.begin(), shape.end() - std::min(rank(), 2)}; }
  /// Takes account of how `frames`, which join this array, were stored.
  void add_storage(const ArrayInfo& frames);
  /// `axis` counted from 0; throws if there is no such axis.
  [[nodiscard]] int checked_axis(int axis) const;
  /// Throws unless these are distinct axes.
  void check_axes(const std::vector<int>& axes) const;
  [[noreturn]] void refuse(const std::string& cause) const;
  /// Calls `work`, and puts the name before any error's message.
  template <class Work>
  auto naming_errors(Work work) const try {
    return work();
  } catch (const Error& error) {
    refuse(error.what());
  }
};

/// Where a step's input or result is: in a file, or in a store between two steps of a chain.
struct Data {
  io::Reader* reader = nullptr;
  io::Writer* writer = nullptr;
  stream::Port store = {};
  io::OutputFile* table = nullptr;           ///< For Product::table, if there is a -o.
  std::function<void(Index)> on_moved = {};  ///< Is told the number of elements, for the progress bar.

  // In the output of Step::whole. Each may be null.
  std::vector<io::Writer*> side_writers = {};  ///< For Step::more_outputs.
  io::OutputFile* side_table = nullptr;        ///< For Step::side_table.
  io::Writer* file = nullptr;  ///< The step's -o, even if the result goes there by way of `store`.

  /// For a pipeline to read.
  [[nodiscard]] stream::Port input_port(Job& job) const;

  /// T is the working type, or its complex form if the array is complex. These refer to this object.
  template <class T>
  [[nodiscard]] stream::Source<T> source() const {
    return [this](Index first, std::span<T> values) {
      reader ? reader->read(first, values)
             : store.read(first * Index{sizeof(T)}, std::as_writable_bytes(values));
      if (on_moved) on_moved(std::ssize(values));
    };
  }
  template <class T>
  [[nodiscard]] stream::Sink<T> sink() const {
    return [this](Index first, std::span<const T> values) {
      writer ? writer->write(first, values) : store.write(first * Index{sizeof(T)}, std::as_bytes(values));
      if (on_moved) on_moved(std::ssize(values));
    };
  }
};

/// A file with the shape of the step's input, or of its last axes. Blocks lack its leading axes of length 1.
struct SideInput {
  io::Reader* reader;
  bool is_mask = false;  ///< Blocks hold a byte for each element, 1 where it is not 0.
};

/// A file with the shape of the step's result. Blocks have no view of it if the path is empty.
struct SideOutput {
  std::string path;
  io::Header header;
  bool is_count = false;  ///< int64, and not the working type.
  Shape shape = {};       ///< Another shape, for a step that has only `whole`.
};

/// A checked plan to turn one array into another. It has `plan`, `whole` or both.
struct Step {
  ArrayInfo output;

  // Real arrays a block at a time; see stream::Operation. Neighbours in a chain share their blocks.
  std::vector<stream::AxisUse> axes = {};
  stream::Planner plan = {};
  bool in_place = false;
  std::vector<SideInput> more_inputs = {};
  std::vector<SideOutput> more_outputs = {};
  std::string side_table = {};  ///< The name of a text file that `whole` writes too.
  /// A pass over the input that the blocks depend on.
  std::function<void(const Data& input)> prepare = {};

  /// Moves the data itself, within Job::budget(). Used if there is no `plan`, or its blocks do not fit.
  std::function<void(const Data& input, const Data& output)> whole = {};
};

enum class Product {
  array,   ///< For -o or the next command.
  table,   ///< CSV for -o, if that is given.
  report,  ///< Only the report.
};

/// A command that reads one array and, as a rule, writes one.
class StepCommand {
 public:
  virtual ~StepCommand() = default;
  virtual void declare(Options& options) = 0;
  /// Checks all that can be checked, and works out the result's shape and header, without a device. With
  /// many inputs it is called more than once for each, and only the latest step is run.
  virtual Step plan(Job& job, const ArrayInfo& input) = 0;

  /// Throws UsageError if the options do not go together.
  virtual void check_usage() const {}
  /// Under the options given. Anything but an array comes from Step::whole.
  [[nodiscard]] virtual Product product() const { return Product::array; }
  /// A Step::side_table that is a result in its own right: -o may be left out, and it may name a folder.
  [[nodiscard]] virtual std::string result_table() const { return {}; }
  [[nodiscard]] virtual bool takes_complex() const { return false; }
  /// Whether many inputs are the frames of one array, and not one job each.
  [[nodiscard]] virtual bool joins_inputs() const { return false; }
  /// Whether survey() is to see every input before plan() sees any. It does for joined inputs.
  [[nodiscard]] virtual bool surveys() const { return false; }
  virtual void survey(const ArrayInfo&) {}

  /// For a command that starts a chain from one file that is no array, the help on that file. Its plan() is
  /// called once and may use the device, so the names of the outputs are checked before.
  [[nodiscard]] virtual const char* own_input() const { return nullptr; }
  /// Whether that file may be left out. Its name is then empty.
  [[nodiscard]] virtual bool can_start_alone() const { return false; }
  /// Opens that file, and gives what plan() is to see.
  virtual ArrayInfo open(Job&, const std::string& /*path*/) { return {}; }
  /// Those of that plan's Step::more_outputs.
  [[nodiscard]] virtual std::vector<std::string> side_paths() const { return {}; }
};

/// Adds the inputs and the common options, and lets the command be part of a chain.
void add_step_command(Options options, const std::shared_ptr<StepCommand>& command);

ArrayInfo array_info(const io::FileInfo& info);
inline ArrayInfo array_info(const io::Reader& reader) { return array_info(reader.info()); }
Shape without_leading_ones(Shape shape);
bool ends_with(const Shape& shape, const Shape& last_axes);

/// Stores the name of a SideOutput, once it is known to have a format or to be a folder.
Setter store_output(std::string& path);
/// Stores the one to three axes of a vector field.
Setter store_axes(std::vector<int>& axes);
/// Stores finite numbers, given with commas or as @FILE with one a line, under any title.
Setter store_numbers(std::vector<double>& numbers);

/// A planner in the working precision, from a lambda `<class T>(T, Queue&, const Shape&)` that returns a
/// function of `(Queue&, const stream::Block&)`. That may own plans.
template <class Make>
stream::Planner planner(const Job& job, Make make) {
  return [&job, make](Queue& queue, const Shape& shape) {
    return job.in_precision([&](auto real) -> stream::BlockFunction {
      auto made = make(real, queue, shape);
      const auto function = std::make_shared<decltype(made)>(std::move(made));
      return [function](Queue& on, const stream::Block& block) { (*function)(on, block); };
    });
  };
}

/// The same for a library plan made as `Plan<T>{queue, shape, settings...}`, with one input and one output.
template <template <class> class Plan, class... Settings>
stream::Planner planner_of(const Job& job, const Settings&... settings) {
  return planner(job, [=]<class T>(T, Queue& queue, const Shape& shape) {
    return [plan = Plan<T>{queue, shape, settings...}](Queue& on, const stream::Block& block) mutable {
      plan(on, block.input<T>(), block.output<T>());
    };
  });
}

template <class T>
std::vector<T> read_whole(io::Reader& reader) {
  std::vector<T> values(element_count(reader.info().shape));
  reader.read(0, values);
  return values;
}

}  // namespace clkit::cli
