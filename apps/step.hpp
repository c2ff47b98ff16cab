#pragma once

#include <fmt/format.h>

#include <tuple>

#include "job.hpp"

namespace clkit::cli {

/// What is known of an array before its values are.
struct ArrayInfo {
  std::string name;  ///< For messages.
  Shape shape;
  io::Header header;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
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

/// Device work in either precision, from a lambda `<class T>(Queue&, View<T> input) -> View<T>`.
/// It may overwrite its input and return it.
class Transform {
 public:
  template <class Lambda>
  Transform(const Lambda& lambda) : functions_(lambda, lambda) {}

  template <class T>
  View<T> operator()(Queue& queue, View<T> input) const {
    return std::get<Function<T>>(functions_)(queue, std::move(input));
  }

 private:
  template <class T>
  using Function = std::function<View<T>(Queue&, View<T>)>;
  std::tuple<Function<float>, Function<double>> functions_;
};

/// A checked plan to turn one device array into another.
struct Step {
  ArrayInfo output;
  Transform transform;
};

/// A command that reads one array and, as a rule, writes one.
class StepCommand {
 public:
  virtual ~StepCommand() = default;
  virtual void declare(Options& options) = 0;
  /// Checks all that can be checked, and works out the result's shape and header, without a device.
  virtual Step plan(Job& job, const ArrayInfo& input) = 0;

  /// Throws UsageError if the options do not go together.
  virtual void check_usage() const {}
  /// A command that only reports, under the options given, says so here and overrides summarize().
  [[nodiscard]] virtual bool writes_array() const { return true; }
  virtual void summarize(Job&, io::Reader&) {}
};

void add_step_command(Options options, const std::shared_ptr<StepCommand>& command);

ArrayInfo array_info(const io::Reader& reader);
/// Stores an output's name, once it is known to have a format.
Setter store_output(std::string& path);
/// Stores the one to three axes of a vector field.
Setter store_axes(std::vector<int>& axes);

/// Runs a library plan into a new array of its output shape.
template <class Plan, class T>
View<T> apply_plan(Plan plan, Queue& queue, const View<T>& input) {
  Array<T> output{queue.context(), plan.output_shape()};
  plan(queue, input, output);
  return output;
}

template <class T>
std::vector<T> read_whole(io::Reader& reader) {
  std::vector<T> values(element_count(reader.info().shape));
  reader.read(0, values);
  return values;
}

}  // namespace clkit::cli
