// Times Optimizer::Run on whichever SPIRV-Tools libraries are loaded. It prints their version, and then for each line of
// standard input the least CPU time of three runs and the words of the result, or else `failed`.
//
// A line holds an environment, the validator's flags, the passes and a path, with tabs between them.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <iostream>
#include <iterator>
#include <spirv-tools/optimizer.hpp>
#include <sstream>

namespace {

double CpuSeconds() {
  timespec now{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

bool Measure(const std::string& job) {
  std::string name, rules, passes, path;
  std::istringstream fields(job);
  for (std::string* field : {&name, &rules, &passes, &path}) std::getline(fields, *field, '\t');
  std::istringstream list(passes);
  const std::vector<std::string> flags(std::istream_iterator<std::string>(list), {});
  spv_target_env env = SPV_ENV_MAX;
  if (!spvParseTargetEnv(name.c_str(), &env)) return false;

  const auto has = [&](const char* flag) { return rules.find(flag) != std::string::npos; };
  spvtools::ValidatorOptions validation;
  validation.SetBeforeHlslLegalization(has("--before-hlsl-legalization"));
  validation.SetRelaxBlockLayout(has("--relax-block-layout"));
  validation.SetScalarBlockLayout(has("--scalar-block-layout"));
  validation.SetSkipBlockLayout(has("--skip-block-layout"));

  std::ifstream file(path, std::ios::binary);
  std::vector<uint32_t> input, output;
  for (uint32_t word = 0; file.read(reinterpret_cast<char*>(&word), sizeof word);) input.push_back(word);

  double least = 1e9;
  for (int round = 0; round < 3; ++round) {
    // The passes of SPIRV-Tools run only once.
    spvtools::Optimizer optimizer(env);
    optimizer.SetMessageConsumer([](spv_message_level_t, const char*, const spv_position_t&, const char*) {});
    if (!optimizer.RegisterPassesFromFlags(flags)) return false;
    output.clear();
    const double start = CpuSeconds();
    if (!optimizer.Run(input.data(), input.size(), &output, validation, has("--skip-validation"))) return false;
    least = std::min(least, CpuSeconds() - start);
  }
  std::cout << least << ' ' << output.size() << std::endl;
  return true;
}

}  // namespace

int main() {
  std::cout << spvSoftwareVersionString() << std::endl;
  // Each module gets a process, so that a crash loses only that one.
  for (std::string job; std::getline(std::cin, job);) {
    const pid_t child = fork();
    if (child == 0) _exit(Measure(job) ? 0 : 1);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0) return 1;
    if (status != 0) std::cout << "failed" << std::endl;
  }
}
