// A trap ruins the CUDA context of its process. So each failure_of runs its test case again in a child process, which
// launches the kernel, prints and exits. The environment carries the earlier answers, to get the child that far.
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "current_case.hpp"
#include "launch.hpp"

namespace test {
namespace {

// Set in a child: the test case that it runs.
constexpr const char* child_variable = "COHORT_TEST_CHILD";
// The exit status of a child that got as far as its kernel.
constexpr int reached_kernel = 99;

// Catch2 gives commas, brackets and stars in a test name a meaning, unless they are quoted and escaped.
std::string as_test_spec(const std::string& name) {
  std::string spec = "\"";
  for (const char c : name) spec += {'\\', c};
  return spec + '"';
}

std::string output_of_child() {
  const std::string command = "/proc/" + std::to_string(getpid()) + "/exe \"$" + child_variable + "\" --rng-seed " +
                              std::to_string(detail::current_case.seed) + " --out /dev/null 2>&1";
  setenv(child_variable, as_test_spec(detail::current_case.name).c_str(), 1);
  std::FILE* child = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  unsetenv(child_variable);
  REQUIRE(child != nullptr);

  std::string output;
  for (int c = std::fgetc(child); c != EOF; c = std::fgetc(child)) output += static_cast<char>(c);
  const int status = pclose(child);
  INFO("the child process printed: " << output);
  REQUIRE(WEXITSTATUS(status) == reached_kernel);
  return output;
}

[[noreturn]] void run_as_child(const std::function<void()>& calls) {
  try {
    calls();
  } catch (const std::exception& error) {
    std::puts(error.what());  // after whatever the kernel printed
  }
  std::fflush(stdout);
  std::_Exit(reached_kernel);
}

}  // namespace

std::string failure_of(const std::function<void()>& calls) {
  const std::string answer_variable = "COHORT_TEST_FAILURE_" + std::to_string(detail::current_case.failures++);
  if (std::getenv(child_variable) != nullptr) {
    if (const char* answer = std::getenv(answer_variable.c_str())) return answer;
    run_as_child(calls);
  }
  unsetenv(answer_variable.c_str());  // an earlier test case's
  const std::string output = output_of_child();
  const std::string message = output.substr(0, output.find('\n'));
  setenv(answer_variable.c_str(), message.c_str(), 1);
  return message;
}

}  // namespace test
