#include <csignal>
#include <map>

#include "chain.hpp"
#include "commands/commands.hpp"
#include "team/team.hpp"

namespace {

using namespace clkit::cli;

auto& declarations() {
  static std::multimap<int, void (*)(Options)> by_place;
  return by_place;
}

void declare_commands(Options program) {
  for (const auto& [place, declare] : declarations()) declare(program);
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

CommandEntry::CommandEntry(int place, void (*declare)(Options)) { declarations().emplace(place, declare); }

int main(int argc, char** argv) {
  handle_signals();
  const int status = Team::run({argv + std::min(argc, 1), argv + argc}, [=](Team& team) {
    Chain chain{team};
    run_command_line(argc, argv, chain, declare_commands);
  });
  clkit::release_clfft();
  return status;
}
