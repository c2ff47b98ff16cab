#include "runtime/program_store.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <iomanip>
#include <sstream>

#include "runtime/fail.hpp"
#include "runtime/quirks.hpp"
#include "runtime/status.hpp"

namespace clkit {
namespace {

// No relaxed maths: it assumes NaN away. No warnings: some drivers print them on stderr.
constexpr const char* build_options = "-cl-std=CL1.2 -w";

// Kernels keep their own programs alive, so this bounds only the idle ones.
constexpr std::size_t programs_kept = 64;

/// "file:line" of a line of the assembled text, by the last `#line` mark before it.
std::string real_line(const std::string& text, int assembled_line) {
  std::istringstream lines{text};
  std::string file = "<defines>";
  int number = 1;
  for (std::string line; --assembled_line > 0 && std::getline(lines, line); ++number) {
    if (!line.starts_with("#line ")) continue;
    std::string directive;
    std::istringstream{line} >> directive >> number >> std::quoted(file);
    --number;
  }
  return fmt::format("{}:{}", file, number);
}

/// NVIDIA's compiler ignores `#line` in its messages, and counts lines of the assembled text.
std::string with_real_lines(std::string log, const std::string& text) {
  constexpr std::string_view prefix = "<kernel>:";
  for (std::size_t at = 0; (at = log.find(prefix, at)) != std::string::npos; ++at) {
    int line = 0;
    const char* end = std::from_chars(&log[at + prefix.size()], &log[log.size()], line).ptr;
    if (line > 0) log.replace(at, end - &log[at], real_line(text, line));
  }
  return log;
}

}  // namespace

std::string driver_identity(const Device& device) {
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}", device.platform, device.platform_version, device.vendor,
                     device.name, device.version, device.driver);
}

ProgramStore::ProgramStore(Device device, Handle<cl_context> context, BinaryCache cache)
    : device_(std::move(device)), context_(std::move(context)), cache_(std::move(cache)) {}

ProgramStore::~ProgramStore() {
  for (const auto& program : unsaved_) save(*program);
}

std::shared_ptr<Program> ProgramStore::get(const Source& source, const Defines& defines) {
  const auto start = std::chrono::steady_clock::now();
  const std::string text = quirks::preamble(device_) + assemble(source, defines);
  std::string identity = fmt::format("{}\n{}\n{}", driver_identity(device_), build_options, text);

  const std::scoped_lock lock{mutex_};
  const auto known = std::find_if(recent_.begin(), recent_.end(),
                                  [&](const auto& program) { return program->identity == identity; });
  if (known != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, known);
    return recent_.front();
  }

  auto program = std::make_shared<Program>();
  program->name = source.name;
  program->identity = std::move(identity);
  if (const auto binary = cache_.load(program->identity)) program->handle = load(*binary);
  if (program->handle) {
    ++counts_.loaded;
  } else {
    program->handle = compile(source.name, text);
    ++counts_.compiled;
    unsaved_.push_back(program);
  }
  if (unsaved_.size() > (quirks::compiles_at_first_launch(device_) ? programs_kept : 0)) {
    save(*unsaved_.front());
    unsaved_.pop_front();
  }
  recent_.push_front(program);
  if (recent_.size() > programs_kept) recent_.pop_back();
  counts_.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return program;
}

void ProgramStore::save_launched() {
  const std::scoped_lock lock{mutex_};
  unsaved_.remove_if([this](const auto& program) {
    if (!program->launched) return false;
    save(*program);
    return true;
  });
}

BuildCounts ProgramStore::counts() const {
  const std::scoped_lock lock{mutex_};
  return counts_;
}

Handle<cl_program> ProgramStore::load(const std::string& binary) const {
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  cl_int status = CL_SUCCESS;
  cl_program created =
      clCreateProgramWithBinary(context_.get(), 1, &device_.id, &size, &bytes, nullptr, &status);
  if (status != CL_SUCCESS) return {};
  Handle<cl_program> program = own(created, clReleaseProgram);
  if (clBuildProgram(created, 1, &device_.id, build_options, nullptr, nullptr) != CL_SUCCESS) return {};
  return program;
}

Handle<cl_program> ProgramStore::compile(const std::string& name, const std::string& text) const {
  const char* characters = text.c_str();
  cl_int status = CL_SUCCESS;
  cl_program created = clCreateProgramWithSource(context_.get(), 1, &characters, nullptr, &status);
  check(status, "create a program");
  Handle<cl_program> program = own(created, clReleaseProgram);
  status = clBuildProgram(created, 1, &device_.id, build_options, nullptr, nullptr);
  if (status != CL_SUCCESS) {
    const std::string log = query_text([&](auto... rest) {
      return clGetProgramBuildInfo(created, device_.id, CL_PROGRAM_BUILD_LOG, rest...);
    });
    fail("cannot build {} for {}: {}\n{}", name, device_.name, status_name(status),
         with_real_lines(log, text));
  }
  return program;
}

void ProgramStore::save(const Program& program) const {
  // Asking PoCL for a binary costs half as much again as compiling it did.
  if (!cache_.is_writable()) return;
  cl_program native = program.handle.get();
  std::size_t size = 0;
  if (clGetProgramInfo(native, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) != CL_SUCCESS) return;
  std::string binary(size, '\0');
  char* bytes = binary.data();
  if (size == 0 || clGetProgramInfo(native, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr) != CL_SUCCESS)
    return;
  cache_.store(program.identity, binary, program.name, device_.name);
}

}  // namespace clkit
