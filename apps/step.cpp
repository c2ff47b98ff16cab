#include "step.hpp"

#include <cctype>
#include <cmath>
#include <set>

#include "chain.hpp"
#include "clkit/io/frames.hpp"
#include "clkit/stream/files.hpp"

namespace clkit::cli {
namespace {

/// Words alone, but not the short ones that stand for a missing number, such as NaN or n/a.
bool is_title(const std::string& line) {
  return line.size() > 3 && std::isalpha(static_cast<unsigned char>(line[0])) != 0 &&
         line.find_first_of("0123456789") == line.npos;
}

}  // namespace

ArrayInfo::ArrayInfo(std::string array_name, Shape array_shape, io::Header cards, bool holds_complex)
    : name(std::move(array_name)),
      shape(std::move(array_shape)),
      header(std::move(cards)),
      is_complex(holds_complex) {}

void ArrayInfo::add_storage(const ArrayInfo& frames) {
  count_size = std::max(count_size, frames.count_size);
  for (const io::StoredType& type : frames.stored_types) {
    if (stored_types.empty() || stored_types.back() != type) stored_types.push_back(type);
  }
}

int ArrayInfo::checked_axis(int axis) const {
  if (axis < -rank() || axis >= rank())
    refuse(fmt::format("shape {} has no axis {}", to_string(shape), axis));
  return normalize_axis(axis, rank());
}

void ArrayInfo::check_axes(const std::vector<int>& axes) const {
  std::set<int> seen;
  for (const int axis : axes) {
    if (!seen.insert(checked_axis(axis)).second) refuse(fmt::format("axis {} is given twice", axis));
  }
}

void ArrayInfo::refuse(const std::string& cause) const { throw Error(fmt::format("{}: {}", name, cause)); }

stream::Port Data::input_port(Job& job) const {
  if (reader == nullptr) return store;
  return job.in_precision([&]<class T>(T) { return stream::input_from<T>(*reader, job.queue().device()); });
}

ArrayInfo array_info(const io::FileInfo& info) {
  ArrayInfo array{info.path, info.shape, info.header, info.type.kind == io::NumberKind::complex};
  array.count_size = info.type.is_integer() ? std::abs(info.type.scale) : 0;
  array.stored_types = {info.type};
  return array;
}

Shape without_leading_ones(Shape shape) {
  shape.erase(shape.begin(),
              std::find_if(shape.begin(), shape.end() - 1, [](Index extent) { return extent > 1; }));
  return shape;
}

bool ends_with(const Shape& shape, const Shape& last_axes) {
  return last_axes.size() <= shape.size() && std::equal(last_axes.rbegin(), last_axes.rend(), shape.rbegin());
}

Setter store_output(std::string& path) {
  return [&path](const std::string& text) {
    if (!text.ends_with('/')) io::output_format(text);
    path = text;
  };
}

Setter store_axes(std::vector<int>& axes) {
  return [&axes](const std::string& text) {
    store_list(axes, to_axis)(text);
    if (axes.size() > 3) throw Error("at most 3 axes can be given");
  };
}

Setter store_numbers(std::vector<double>& numbers) {
  return [&numbers](const std::string& text) {
    if (!text.starts_with('@')) return store_list(numbers, to_finite)(text);
    if (text == "@") throw Error("'@' needs a file's name after it");
    for (std::string line : io::read_file_list(text.substr(1))) {
      if (numbers.empty() && is_title(line)) continue;
      line.erase(line.find_last_not_of(",;") + 1);  // a spreadsheet's empty columns
      if (line.find(',') != line.npos) throw Error("'" + line + "' is not one number with a decimal point");
      if (!line.empty()) numbers.push_back(to_finite(line));
    }
    if (numbers.empty()) throw Error(text.substr(1) + ": no line holds a number alone");
  };
}

void add_step_command(Options options, const std::shared_ptr<StepCommand>& command) {
  const Place& place = options.place();
  const char* const own_input = command->own_input();
  if (place.is_first) {
    Option input = options.add(
        "IN", "FILE", own_input ? own_input : "One array file or many; @FILE stands for those it lists",
        [](const std::string&) {});
    if (!command->can_start_alone()) input.required();
  }
  command->declare(options);
  if (place.is_first) options.repeat_first_operand();
  const auto output = std::make_shared<std::string>();
  options.common().add("-o,--output", "FILE",
                       "The result, in the format of its extension; for many results, a folder such as out/",
                       store(*output));
  const auto preview = std::make_shared<std::string>();
  options.common().add("--preview", "FILE.png",
                       "A picture of the result, with or without -o; for many results, a folder",
                       store(*preview));
  place.chain->job().declare_file_options(options);
  place.chain->job().declare_device_options(options);
  options.on_link([=] {
    if (place.is_first) place.chain->set_inputs(options.first_operands());
    place.chain->append({command, options.name(), options.settings(), *output, *preview});
    if (place.is_last) place.chain->run();
  });
}

}  // namespace clkit::cli
