// Compiles a sequence of modules with one command line and one triple. This is C++ because LLVM's C API lacks most of
// llc's options.
//
// This file must have no static constructors: they would run for every LLVM version.

#define DONT_GET_PLUGIN_LOADER_OPTION

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/CodeGen/CommandFlags.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/InitializePasses.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/PluginLoader.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

#if LLVM_VERSION_MAJOR >= 22
#include "llvm/Analysis/RuntimeLibcallInfo.h"
#endif

using namespace llvm;

namespace {

// llc would use the input path here, so output that contains this name differs from llc's and is discarded.
constexpr StringLiteral PlaceholderModuleName = "/mirctl/unnamed";

// The options that llc itself defines. libLLVM registers the rest.
struct Options {
  codegen::RegisterCodeGenFlags CodeGenFlags;
  cl::opt<char> OptLevel{"O", cl::Prefix, cl::init('2')};
  cl::opt<std::string> TargetTriple{"mtriple"};
  cl::opt<PluginLoader, false, cl::parser<std::string>> Load{"load"};
};

const Options &getOptions() {
  static const Options Registered;
  return Registered;
}

// Converts `TheTriple` to the type that this version's interfaces take.
auto toTripleArgument(const Triple &TheTriple) {
#if LLVM_VERSION_MAJOR >= 21
  return TheTriple;
#else
  return TheTriple.str();
#endif
}

void addLibraryInfo(legacy::PassManager &Passes, const Triple &TheTriple,
                    [[maybe_unused]] const TargetOptions &TargetOpts) {
#if LLVM_VERSION_MAJOR >= 22
  Passes.add(new TargetLibraryInfoWrapperPass(TargetLibraryInfoImpl(TheTriple, TargetOpts.VecLib)));
  Passes.add(new RuntimeLibraryInfoWrapper(TheTriple, TargetOpts.ExceptionModel, TargetOpts.FloatABIType,
                                           TargetOpts.EABIVersion, TargetOpts.MCOptions.ABIName, TargetOpts.VecLib));
#else
  Passes.add(new TargetLibraryInfoWrapperPass(TargetLibraryInfoImpl(TheTriple)));
#endif
}

std::unique_ptr<TargetMachine> createTargetMachine(StringRef ModuleTriple) {
  const std::string &RequestedTriple = getOptions().TargetTriple;
  const std::string TripleName = RequestedTriple.empty() ? ModuleTriple.str() : Triple::normalize(RequestedTriple);
  const Triple TheTriple(TripleName.empty() ? sys::getDefaultTargetTriple() : TripleName);
  const std::optional<CodeGenOptLevel> OptLevel = CodeGenOpt::parseLevel(getOptions().OptLevel);
  std::string UnusedError;
  const Target *Backend = TargetRegistry::lookupTarget(toTripleArgument(TheTriple), UnusedError);
  // A COFF object may embed its output path, which is not passed to the worker.
  const bool IsTested = (TheTriple.getArch() == Triple::x86_64 || TheTriple.getArch() == Triple::aarch64) &&
                        (TheTriple.isOSBinFormatELF() || TheTriple.isOSBinFormatMachO());
  // LLVM caches the first module's pointer size for the whole process, and emits it in debug info.
  static const std::string FirstTriple = TheTriple.str();
  if (!Backend || !OptLevel || !IsTested || TheTriple.str() != FirstTriple)
    return nullptr;

  TargetOptions TargetOpts = codegen::InitTargetOptionsFromCodeGenFlags(TheTriple);
  TargetOpts.MCOptions.AsmVerbose = true;
  TargetOpts.MCOptions.PreserveAsmComments = true;
  TargetOpts.MCOptions.MCUseDwarfDirectory = MCTargetOptions::DefaultDwarfDirectory;
#if LLVM_VERSION_MAJOR >= 20
  TargetOpts.VerifyArgABICompliance = false;
#endif
  return std::unique_ptr<TargetMachine>(Backend->createTargetMachine(
      toTripleArgument(TheTriple), codegen::getCPUStr(), codegen::getFeaturesStr(), TargetOpts,
      codegen::getExplicitRelocModel(), codegen::getExplicitCodeModel(), *OptLevel));
}

bool emitCode(Module &M, TargetMachine &Machine, raw_pwrite_stream &Out) {
  if (!getOptions().TargetTriple.empty())
    M.setTargetTriple(toTripleArgument(Machine.getTargetTriple()));
  if (const auto Model = M.getCodeModel(); Model && !codegen::getExplicitCodeModel())
    Machine.setCodeModel(*Model);
  codegen::setFunctionAttributes(codegen::getCPUStr(), codegen::getFeaturesStr(), M);

  legacy::PassManager Passes;
  addLibraryInfo(Passes, Triple(M.getTargetTriple()), Machine.Options);
  // The input is already verified, and the verifier does not affect the output.
  if (Machine.addPassesToEmitFile(Passes, Out, nullptr, codegen::getFileType(), /*DisableVerify=*/true))
    return false;
  Passes.run(M);
  return true;
}

// The IR readers already verify a module with the current debug metadata version, and exit if it is invalid.
bool isValid(const Module &M) {
  return getDebugMetadataVersionFromModule(M) == DEBUG_METADATA_VERSION || !verifyModule(M);
}

struct CompiledModule {
  LLVMContext Context;
  std::unique_ptr<TargetMachine> Machine;
  std::unique_ptr<Module> M;
  SmallString<0> Code;
};

bool compileModule(MemoryBufferRef Input, CompiledModule &Result) {
  std::unique_ptr<TargetMachine> &Machine = Result.Machine;
  const auto ChooseLayout = [&](StringRef ModuleTriple, StringRef) -> std::optional<std::string> {
    Machine = createTargetMachine(ModuleTriple);
    return Machine ? std::optional(Machine->createDataLayout().getStringRepresentation()) : std::nullopt;
  };
  SMDiagnostic UnusedError;
  Result.M = parseIR(Input, UnusedError, Result.Context, ParserCallbacks(ChooseLayout));
  raw_svector_ostream Out(Result.Code);
  return Result.M && Machine && isValid(*Result.M) && emitCode(*Result.M, *Machine, Out);
}

void initializeLlvm(int Argc, const char *const *Argv) {
  InitializeAllTargets();
  InitializeAllTargetMCs();
  InitializeAllAsmPrinters();
  InitializeAllAsmParsers();
  PassRegistry &Registry = *PassRegistry::getPassRegistry();
  initializeCore(Registry);
  initializeCodeGen(Registry);
  initializeScalarOpts(Registry);
  initializeTransformUtils(Registry);
  initializeVectorization(Registry);
  getOptions();
  cl::ParseCommandLineOptions(Argc, Argv);
}

void *compileBuffer(const char *Input, size_t Size) {
  auto Result = std::make_unique<CompiledModule>();
  const bool Succeeded = compileModule(MemoryBufferRef(StringRef(Input, Size), PlaceholderModuleName), *Result);
  outs().flush();
  return Succeeded && !Result->Code.str().contains(PlaceholderModuleName) ? Result.release() : nullptr;
}

const char *getCode(void *Result, size_t *Size) {
  const StringRef Code = static_cast<CompiledModule *>(Result)->Code;
  *Size = Code.size();
  return Code.data();
}

void freeResult(void *Result) { delete static_cast<CompiledModule *>(Result); }

// Declared in src/lib.rs.
struct EntryPoints {
  decltype(&initializeLlvm) Initialize;
  decltype(&compileBuffer) Compile;
  decltype(&getCode) GetCode;
  decltype(&freeResult) Free;
};

} // namespace

extern "C" const EntryPoints mirctl_entry_points = {initializeLlvm, compileBuffer, getCode, freeResult};
