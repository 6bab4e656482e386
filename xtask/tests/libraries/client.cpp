// A client of the SPIRV-Tools interface. What it prints must not depend on whose headers or libraries it has. It parses
// each module that it is given. On Spirel's libraries, it also checks what only those promise.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <spirv-tools/linker.hpp>
#include <spirv-tools/optimizer.hpp>
#include <sstream>
#include <stdexcept>

#define CHECK(condition) ((condition) ? void() : Fail(__LINE__, #condition))

namespace spvtools::opt {
struct DescriptorSetAndBinding {
  uint32_t descriptor_set, binding;
};
}  // namespace spvtools::opt

using namespace spvtools;
using Words = std::vector<uint32_t>;

namespace {

constexpr spv_target_env kEnv = SPV_ENV_VULKAN_1_1;
std::vector<std::string> messages;

[[noreturn]] void Fail(int line, const char* condition) {
  std::fprintf(stderr, "line %d: %s\n", line, condition);
  for (const std::string& message : messages) std::fprintf(stderr, "message: %s\n", message.c_str());
  std::exit(1);
}

void Collect(spv_message_level_t, const char*, const spv_position_t&, const char* text) { messages.push_back(text); }

// The one message since the last call.
std::string Message() {
  CHECK(messages.size() == 1);
  return std::exchange(messages, {})[0];
}

Words Assemble(const std::string& text) {
  SpirvTools tools(kEnv);
  Words words;
  tools.SetMessageConsumer(Collect);
  CHECK(tools.Assemble(text, &words));
  return words;
}

bool Has(const Words& words, const char* wanted) {
  std::string text;
  CHECK(SpirvTools(kEnv).Disassemble(words, &text));
  return text.find(wanted) != std::string::npos;
}

// A shader that copies an input to its outputs 0 and 1, and then runs `code`.
Words Shader(const std::string& stage, const std::string& code = "") {
  return Assemble("OpCapability Shader OpCapability Float64 OpMemoryModel Logical GLSL450\n"
                  "OpEntryPoint " + stage + " %main \"main\" %in %unread %first %second %unwritten\n" +
                  (stage == "Fragment" ? "OpExecutionMode %main OriginUpperLeft\n" : "") + R"(
    OpName %first "first" OpName %second "second" OpName %unwritten "unwritten" OpName %unread "unread"
    OpDecorate %in Location 1 OpDecorate %unread Location 0
    OpDecorate %first Location 0 OpDecorate %second Location 1 OpDecorate %unwritten Location 2
    OpDecorate %on SpecId 1 OpDecorate %scale SpecId 2 OpDecorate %wide SpecId 3
    OpDecorate %texture DescriptorSet 0 OpDecorate %texture Binding 4
    %void = OpTypeVoid %fn = OpTypeFunction %void %bool = OpTypeBool %float = OpTypeFloat 32 %double = OpTypeFloat 64
    %on = OpSpecConstantFalse %bool %scale = OpSpecConstant %float 1 %wide = OpSpecConstant %double 1
    %Input = OpTypePointer Input %float %Output = OpTypePointer Output %float
    %Image = OpTypeImage %float 2D 0 0 0 1 Unknown %Texture = OpTypePointer UniformConstant %Image
    %texture = OpVariable %Texture UniformConstant %in = OpVariable %Input Input %unread = OpVariable %Input Input
    %first = OpVariable %Output Output %second = OpVariable %Output Output %unwritten = OpVariable %Output Output
    %main = OpFunction %void None %fn %entry = OpLabel
    %x = OpLoad %float %in OpStore %first %x OpStore %second %x
  )" + code + " OpReturn OpFunctionEnd");
}

// Runs passes in place. That must send no message.
template <typename... Tokens>
Words Run(Words words, Tokens... tokens) {
  Optimizer optimizer(kEnv);
  optimizer.SetMessageConsumer(Collect);
  (optimizer.RegisterPass(std::move(tokens)), ...);
  CHECK(optimizer.Run(words.data(), words.size(), &words) && messages.empty());
  CHECK(SpirvTools(kEnv).Validate(words));
  return words;
}

void PrintConstants() {
#define ENUMERATOR(name) std::printf("%s %d\n", #name, static_cast<int>(name));
#include "enumerators.inc"
  for (size_t size : {sizeof(spv_parsed_operand_t), sizeof(spv_parsed_instruction_t), sizeof(spv_diagnostic_t),
                      sizeof(Context), sizeof(SpirvTools), sizeof(Optimizer), sizeof(Optimizer::PassToken),
                      sizeof(ValidatorOptions), sizeof(LinkerOptions)}) {
    std::printf("size %zu\n", size);
  }
  for (int number = 0; number < SPV_ENV_MAX; ++number) {
    const auto env = static_cast<spv_target_env>(number);
    Words words;
    if (env == SPV_ENV_WEBGPU_0) continue;
    CHECK(SpirvTools(env).Assemble("", &words));
    std::printf("%s %x\n", spvTargetEnvDescription(env), words[1]);
  }
  CHECK(!SpirvTools(SPV_ENV_WEBGPU_0).IsValid());
  spv_target_env env = SPV_ENV_MAX;
  for (const char* name : {"vulkan1.1spv1.4", "opencl2.0embedded", "opengl4.5", "metal"}) {
    const bool found = spvParseTargetEnv(name, &env);
    std::printf("%s %d %d\n", name, found, env);
  }
  for (uint32_t at = 0; at < 48; ++at) {
    std::printf("%d ", spvParseVulkanEnv(1 << 22 | at / 8 << 12, 1 << 16 | at % 8 << 8, &env) ? env : -1);
  }
  for (int number = 0; number < SPV_OPERAND_TYPE_NUM_OPERAND_TYPES; ++number) {
    const auto type = static_cast<spv_operand_type_t>(number);
    std::printf("type %d %d %d\n", number, spvOperandIsConcrete(type), spvOperandIsConcreteMask(type));
  }
  std::printf("%s %s\n", spvOpcodeString(61), spvOpcodeString(9));
}

void PrintParse(const Words& words) {
  const auto header = [](spv_endianness_t order, const spv_parsed_header_t& it) {
    std::printf("header %d %x %x %u\n", order, it.magic, it.version, it.bound);
    return SPV_SUCCESS;
  };
  const auto instruction = [](const spv_parsed_instruction_t& it) {
    std::printf("%s %x %u %d %u %u:", spvOpcodeString(it.opcode), it.words[0], it.num_words, it.ext_inst_type, it.type_id,
                it.result_id);
    for (const auto* o = it.operands; o < it.operands + it.num_operands; ++o) {
      std::printf(" %u+%u/%d/%d/%u/%d", o->offset, o->num_words, o->type, o->number_kind, o->number_bit_width,
                  o->fp_encoding);
    }
    std::puts("");
    return SPV_SUCCESS;
  };
  CHECK(SpirvTools(SPV_ENV_UNIVERSAL_1_6).Parse(words, header, instruction));
}

void CheckTextAndParsing() {
  const Context context(kEnv);
  spv_binary binary = nullptr;
  spv_diagnostic diagnostic = nullptr;
  const char text[] = "OpCapability Shader\n %1 = OpFoo";
  CHECK(spvTextToBinary(context.CContext(), text, sizeof text, &binary, &diagnostic) < 0 && diagnostic->isTextSource);
  std::printf("at %zu:%zu:%zu\n", diagnostic->position.line, diagnostic->position.column, diagnostic->position.index);
  spvDiagnosticDestroy(diagnostic);
  CHECK(spvTextToBinary(context.CContext(), text, 19, nullptr, nullptr) == SPV_ERROR_INVALID_POINTER);
  spvBinaryDestroy(new spv_binary_t{new uint32_t[1], 1});

  Words words = Shader("Vertex");
  SpirvTools tools(kEnv);
  for (uint32_t bit : {0, 3, 4, 6, 7, 8}) {
    std::string listing;
    CHECK(tools.Disassemble(words, &listing, SPV_BINARY_TO_TEXT_OPTION_NO_HEADER | 1 << bit));
    std::fputs(listing.c_str(), stdout);
  }
  int seen = 0;
  const auto stop = [](void* count, const spv_parsed_instruction_t*) {
    return ++*static_cast<int*>(count) == 2 ? SPV_REQUESTED_TERMINATION : SPV_SUCCESS;
  };
  const auto status = spvBinaryParse(context.CContext(), &seen, words.data(), words.size(), nullptr, stop, &diagnostic);
  CHECK(status == SPV_REQUESTED_TERMINATION && seen == 2 && !diagnostic);
  try {
    tools.Parse(words, [](auto, auto&) -> spv_result_t { throw std::runtime_error("mine"); }, nullptr);
    CHECK(false);
  } catch (const std::runtime_error&) {
  }
  PrintParse(words);
  for (uint32_t& word : words) word = __builtin_bswap32(word);
  CHECK(tools.Validate(words));
}

void CheckValidation() {
  SpirvTools tools(kEnv);
  tools.SetMessageConsumer(Collect);
  const Words unbound = Assemble(R"(
    OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint Fragment %main "main"
    OpExecutionMode %main OriginLowerLeft %void = OpTypeVoid %fn = OpTypeFunction %void
    %main = OpFunction %void None %fn %entry = OpLabel OpReturn OpFunctionEnd)");
  CHECK(!tools.Validate(unbound) && Message().rfind("[VUID-StandaloneSpirv-OriginLowerLeft-04653] ", 0) == 0);

  const Context context(kEnv);
  const Words good = Shader("Vertex"), bad = Shader("Vertex", "%y = OpIAdd %float %x %x");
  Words newer = good;
  newer[1] = 0x10600;
  for (const Words& words : {good, bad, newer, Words(good.begin(), good.begin() + 3), Shader("Geometry")}) {
    spv_diagnostic diagnostic = nullptr;
    const spv_result_t status = spvValidateBinary(context.CContext(), words.data(), words.size(), &diagnostic);
    std::printf("verdict %d at %d\n", status, diagnostic ? static_cast<int>(diagnostic->position.index) : -1);
    spvDiagnosticDestroy(diagnostic);
  }
  ValidatorOptions options;
  options.SetUniversalLimit(spv_validator_limit_max_global_variables, 2);
  CHECK(!tools.Validate(good.data(), good.size(), options) && !Message().empty());
}

void CheckOptimizer() {
  const Words vertex = Shader("Vertex"), bad = Shader("Vertex", "%y = OpIAdd %float %x %x");
  Words result;
  for (const bool validates : {true, false}) {
    Optimizer optimizer(kEnv);
    optimizer.SetMessageConsumer(Collect);
    CHECK(!optimizer.RegisterPassFromFlag("--no-such-pass") && !Message().empty());
    CHECK(!optimizer.FlagHasValidForm("-O3") && !Message().empty());
    CHECK(optimizer.RegisterPassesFromFlags({"--loop-peeling-threshold=9", "-O", "--compact-ids"}));
    CHECK(optimizer.Run(bad.data(), bad.size(), &result, ValidatorOptions(), !validates) != validates);
    CHECK(validates ? !Message().empty() : messages.empty() && !Has(result, "OpIAdd"));
  }

  // As the validation layers specialise.
  const std::unordered_map<uint32_t, Words> bits{{1, {2}}, {2, {0xc0200000}}, {3, {0, 0x40080000}}, {9, {1}}};
  result = Run(vertex, CreateSetSpecConstantDefaultValuePass(bits), CreateFreezeSpecConstantValuePass(),
               CreateFoldSpecConstantOpAndCompositePass(), CreateFlattenDecorationPass());
  CHECK(Has(result, "OpConstantTrue") && Has(result, "OpConstant %float -2.5") && Has(result, "OpConstant %double 3"));
  const std::unordered_map<uint32_t, std::string> texts{{2, "0.25"}};
  CHECK(Has(Run(vertex, CreateSetSpecConstantDefaultValuePass(texts)), "OpSpecConstant %float 0.25"));

  // As glslang trims a pipeline.
  std::unordered_set<uint32_t> locations, built_ins;
  auto removal = CreateEliminateDeadOutputStoresPass(&locations, &built_ins);
  Run(Shader("Fragment"), CreateAnalyzeLiveInputPass(&locations, &built_ins));
  CHECK(locations == std::unordered_set<uint32_t>{1});
  result = Run(vertex, std::move(removal), CreateAggressiveDCEPass(false, true));
  CHECK(!Has(result, "%first") && Has(result, "OpStore %second") && !Has(result, "%unwritten"));

  CHECK(Has(Run(vertex, CreateAggressiveDCEPass(true)), "%unread"));
  CHECK(!Has(Run(vertex, CreateAggressiveDCEPass(true), CreateAggressiveDCEPass(false)), "%unread"));
  CHECK(Has(Run(vertex, CreateSwitchDescriptorSetPass(0, 7)), "DescriptorSet 7"));
  CHECK(Has(Run(vertex, CreateModifyMaximalReconvergencePass(true)), "MaximallyReconvergesKHR"));
  Run(vertex, CreateScalarReplacementPass(), CreateReduceLoadSizePass(), CreateLoopUnrollPass(true),
      CreateLoopUnrollPass(false, 2), CreateLoopFissionPass(8), CreateLoopFusionPass(8));

  spv_optimizer_t* optimizer = spvOptimizerCreate(kEnv);
  OptimizerOptions options;
  options.set_preserve_bindings(true);
  spv_binary binary = nullptr;
  spvOptimizerRegisterSizePasses(optimizer);
  CHECK(spvOptimizerRun(optimizer, vertex.data(), vertex.size(), &binary, options) == SPV_SUCCESS);
  result.assign(binary->code, binary->code + binary->wordCount);
  CHECK(Has(result, "Binding 4") && !Has(result, "OpSpecConstant"));
  spvBinaryDestroy(binary);
  spvOptimizerDestroy(optimizer);
}

void CheckLinker() {
  const auto unit = [](const std::string& linkage, const std::string& body) {
    return Assemble("OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450\n"
                    "OpDecorate %f LinkageAttributes \"f\" " + linkage + " %void = OpTypeVoid %fn = OpTypeFunction %void\n"
                    "%f = OpFunction %void None %fn " + body + " OpFunctionEnd");
  };
  const Words user = unit("Import", ""), library = unit("Export", "%entry = OpLabel OpReturn");
  Context context(kEnv);
  context.SetMessageConsumer(Collect);
  LinkerOptions options;
  Words linked;
  CHECK(Link(context, {user}, &linked, options) < 0 && !Message().empty());
  options.SetAllowPartialLinkage(true);
  CHECK(Link(context, {user}, &linked, options) == SPV_SUCCESS && Has(linked, "Import"));
  options.SetCreateLibrary(true);
  CHECK(Link(context, {user, library}, &linked, options) == SPV_SUCCESS && Has(linked, "Export") && !Has(linked, "Import"));
}

void CheckSpirel() {
  const Words fragment = Shader("Fragment");
#define FACTORY(name, flag)                                                     \
  CHECK(!std::strcmp(Optimizer(kEnv).RegisterPass(name()).GetPassNames()[0], flag)); \
  Run(fragment, name());
#include "factories.inc"
  CHECK(Has(Run(fragment, CreateConvertToSampledImagePass({{0, 4}})), "OpTypeSampledImage"));

  // One optimiser runs again, and a failure leaves the output alone.
  Optimizer optimizer(kEnv);
  std::ostringstream listing, timings;
  optimizer.SetMessageConsumer(Collect);
  optimizer.RegisterPerformancePasses().SetPrintAll(&listing).SetTimeReport(&timings).SetValidateAfterAll(true);
  Words first, second;
  CHECK(optimizer.Run(fragment.data(), fragment.size(), &first) && optimizer.Run(fragment.data(), fragment.size(), &second));
  CHECK(first == second && listing.str().find("OpStore") != std::string::npos && timings.str().find("total") != std::string::npos);
  optimizer.RegisterPass(CreateStructPackingPass("S", "std999"));
  CHECK(!optimizer.Run(fragment.data(), fragment.size(), &first) && first == second);
  CHECK(Message().find("std430") != std::string::npos);
  CHECK(!Optimizer(SPV_ENV_MAX).Run(fragment.data(), fragment.size(), &first));
  CHECK(!Optimizer(kEnv).Run(nullptr, 9, &first));
  CHECK(!Optimizer(kEnv).RegisterPass(CreateAnalyzeLiveInputPass(nullptr, nullptr)).Run(first.data(), first.size(), &first));
}

}  // namespace

int main(int argc, char** argv) {
  PrintConstants();
  CheckTextAndParsing();
  CheckValidation();
  CheckOptimizer();
  CheckLinker();
  if (std::strstr(spvSoftwareVersionString(), "spirel")) CheckSpirel();
  for (int at = 1; at < argc; ++at) {
    std::ifstream file(argv[at], std::ios::binary);
    Words words;
    for (uint32_t word = 0; file.read(reinterpret_cast<char*>(&word), sizeof word);) words.push_back(word);
    PrintParse(words);
  }
  std::fprintf(stderr, "%s", spvSoftwareVersionString());
}
