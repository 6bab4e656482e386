// Optimises the binary module in a file, and prints its assembly. It builds against SPIRV-Tools and against Spirel alike.

#include <fstream>
#include <iostream>
#include <spirv-tools/optimizer.hpp>

int main(int argc, char** argv) {
  std::ifstream file(argc == 2 ? argv[1] : "", std::ios::binary);
  if (!file) {
    std::cerr << "usage: optimize MODULE.spv\n";
    return 1;
  }
  std::vector<uint32_t> words;
  for (uint32_t word = 0; file.read(reinterpret_cast<char*>(&word), sizeof word);) words.push_back(word);

  spvtools::Optimizer optimizer(SPV_ENV_VULKAN_1_3);
  optimizer.SetMessageConsumer([](spv_message_level_t, const char*, const spv_position_t&, const char* message) {
    std::cerr << "error: " << message << '\n';
  });
  optimizer.RegisterPass(spvtools::CreateFreezeSpecConstantValuePass()).RegisterPerformancePasses();
  if (!optimizer.Run(words.data(), words.size(), &words)) return 1;

  std::string text;
  if (!spvtools::SpirvTools(SPV_ENV_VULKAN_1_3).Disassemble(words, &text)) return 1;
  std::cout << "; " << spvSoftwareVersionString() << '\n' << text;
}
