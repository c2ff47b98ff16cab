#include <csignal>

#include "chain.hpp"
#include "commands/commands.hpp"
#include "team/team.hpp"

namespace {

using namespace clkit::cli;

void declare_commands(Options program) {
  add_stack(program);
  add_sigma_clip(program);
  add_beam(program);
  add_convolve(program);
  add_fft(program);
  add_filter(program);
  add_power_spectrum(program);
  add_gradient(program);
  add_divergence(program);
  add_scale(program);
  add_add(program);
  add_info(program);
  add_convert(program);
  add_devices(program);
  add_cache(program);
  add_bench(program);
  add_tune(program);
}

void end_by_signal(int number) {
  clkit::io::OutputFile::remove_unfinished();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void handle_signals() {
  // A file size limit should be an error with a message. Ignoring its signal would not last, since a driver's
  // LLVM installs a handler for it.
  sigset_t size_limit;
  sigemptyset(&size_limit);
  sigaddset(&size_limit, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &size_limit, nullptr);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, end_by_signal) == SIG_IGN) std::signal(number, SIG_IGN);  // as under nohup
  }
}

}  // namespace

int main(int argc, char** argv) {
  handle_signals();
  return Team::run({argv + std::min(argc, 1), argv + argc}, [=](Team& team) {
    Chain chain{team};
    run_command_line(argc, argv, chain, declare_commands);
  });
}
