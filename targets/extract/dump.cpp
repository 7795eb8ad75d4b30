// Prints LLVM's tables for a target, one tab-separated record per line. LLVM's C API exposes none of it.
//
//   dump tables TRIPLE     opcodes, registers, classes, masks, flag names, features and CPUs
//   dump functions FILE    the data layout of a MIR file, then each function's reserved and callee-saved registers

#include "llvm-c/Core.h"
#include "llvm/CodeGen/MIRParser/MIRParser.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/RegisterBank.h"
#include "llvm/CodeGen/RegisterBankInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

// Flags and operand types are printed as numbers, which src/opcodes.rs decodes.
static_assert(MCID::Call == 7 && MCID::MayLoad == 19 && MCID::UnmodeledSideEffects == 24 && MCID::Authenticated == 40);
static_assert(MCOI::OPERAND_PCREL == 4 && MCOI::OPERAND_FIRST_GENERIC == 6 && MCOI::OPERAND_FIRST_TARGET == 13);

namespace {

// The interfaces that differ between LLVM versions.

#if LLVM_VERSION_MAJOR >= 20
using CodeGenMachine = TargetMachine;
bool isArtificial(const TargetRegisterInfo &TRI, MCRegister Reg) { return TRI.isArtificial(Reg); }
#else
using CodeGenMachine = LLVMTargetMachine;
// The tables lack the flag, but only artificial registers have the encoding -1.
bool isArtificial(const TargetRegisterInfo &TRI, MCRegister Reg) { return TRI.getEncodingValue(Reg) == UINT16_MAX; }
#endif

#if LLVM_VERSION_MAJOR >= 21
Triple toTripleArgument(const Triple &TT) { return TT; }
#else
std::string toTripleArgument(const Triple &TT) { return TT.str(); }
#endif

#if LLVM_VERSION_MAJOR >= 22
bool hasPointerClass(const MCOperandInfo &Operand) { return Operand.isLookupRegClassByHwMode(); }
int getClassID(const MCOperandInfo &Operand, const MachineFunction &MF) {
  return MF.getSubtarget().getInstrInfo()->getOpRegClassID(Operand);
}
#else
bool hasPointerClass(const MCOperandInfo &Operand) { return Operand.isLookupPtrRegClass(); }
int getClassID(const MCOperandInfo &Operand, const MachineFunction &MF) {
  if (!hasPointerClass(Operand))
    return Operand.RegClass;
  return static_cast<int>(MF.getSubtarget().getRegisterInfo()->getPointerRegClass(MF, Operand.RegClass)->getID());
}
#endif

#if LLVM_VERSION_MAJOR >= 23
template <typename Entry> StringRef getKey(const Entry &Named) { return Named.key(); }
const MCAsmInfo &getAsmInfo(const TargetMachine &Machine) { return Machine.getMCAsmInfo(); }
#else
template <typename Entry> StringRef getKey(const Entry &Named) { return Named.Key; }
const MCAsmInfo &getAsmInfo(const TargetMachine &Machine) { return *Machine.getMCAsmInfo(); }
#endif

std::unique_ptr<CodeGenMachine> createMachine(const Triple &TT) {
  std::string Error;
  const Target *Found = TargetRegistry::lookupTarget(toTripleArgument(TT), Error);
  if (!Found)
    report_fatal_error(Error.c_str(), /*gen_crash_diag=*/false);
  TargetMachine *Machine = Found->createTargetMachine(toTripleArgument(TT), "", "", {}, std::nullopt);
  return std::unique_ptr<CodeGenMachine>(static_cast<CodeGenMachine *>(Machine));
}

template <typename Range> void printList(const Range &Items) {
  outs() << '\t';
  for (const unsigned Item : Items)
    outs() << Item << ' ';
}

void printOpcodes(const MachineFunction &MF) {
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode) {
    const MCInstrDesc &Desc = TII.get(Opcode);
    outs() << "opcode\t" << TII.getName(Opcode) << '\t' << Desc.getFlags() << '\t' << Desc.getNumDefs() << '\t'
           << Desc.getSize();
    printList(Desc.implicit_defs());
    printList(Desc.implicit_uses());
    outs() << '\n';
    for (const auto &[Index, Operand] : enumerate(Desc.operands()))
      outs() << "operand\t" << unsigned{Operand.OperandType} << '\t' << getClassID(Operand, MF) << '\t'
             << Desc.getOperandConstraint(Index, MCOI::TIED_TO) << '\t'
             << (Desc.getOperandConstraint(Index, MCOI::EARLY_CLOBBER) != -1) << '\t' << Operand.isOptionalDef() << '\t'
             << hasPointerClass(Operand) << '\n';
  }
}

void printRegisters(const TargetRegisterInfo &TRI) {
  for (unsigned Reg = 1; Reg < TRI.getNumRegs(); ++Reg) {
    SmallVector<unsigned> SubIndices, Aliases, Units;
    for (const MCPhysReg Sub : TRI.subregs(Reg))
      SubIndices.push_back(TRI.getSubRegIndex(Reg, Sub));
    for (MCRegAliasIterator Alias(Reg, &TRI, /*IncludeSelf=*/true); Alias.isValid(); ++Alias)
      Aliases.push_back(*Alias);
    for (const MCRegUnit Unit : TRI.regunits(Reg))
      Units.push_back(static_cast<unsigned>(Unit));
    outs() << "register\t" << TRI.getName(Reg) << '\t' << isArtificial(TRI, Reg) << '\t' << TRI.isConstantPhysReg(Reg);
    printList(TRI.subregs(Reg));
    printList(SubIndices);
    printList(TRI.superregs(Reg));
    printList(Aliases);
    printList(Units);
    outs() << '\n';
  }
  for (unsigned Index = 1; Index < TRI.getNumSubRegIndices(); ++Index)
    outs() << "sub-reg-index\t" << TRI.getSubRegIndexName(Index) << '\n';
}

void printRegisterSets(const TargetRegisterInfo &TRI) {
  for (unsigned ID = 0; ID < TRI.getNumRegClasses(); ++ID) {
    const TargetRegisterClass *Class = TRI.getRegClass(ID);
    outs() << "class\t" << TRI.getRegClassName(Class);
    printList(Class->getRegisters());
    outs() << '\n';
  }
  for (const auto &[Name, Mask] : zip_equal(TRI.getRegMaskNames(), TRI.getRegMasks())) {
    BitVector Preserved(TRI.getNumRegs());
    Preserved.setBitsInMask(Mask);
    outs() << "mask\t" << Name;
    printList(Preserved.set_bits());
    outs() << '\n';
  }
}

template <typename Pairs> void printNames(StringRef Kind, const Pairs &Named) {
  for (const auto &Pair : Named)
    outs() << Kind << '\t' << Pair.second << '\n';
}

void printImplied(StringRef Kind, StringRef Name, const FeatureBitset &Implied, const MCSubtargetInfo &Subtarget) {
  outs() << Kind << '\t' << Name << '\t';
  for (const SubtargetFeatureKV &Feature : Subtarget.getAllProcessorFeatures())
    if (Implied.test(Feature.Value))
      outs() << getKey(Feature) << ' ';
  outs() << '\n';
}

int printTables(const Triple &TT) {
  LLVMContext Context;
  Module Holder("", Context);
  // A subtarget, which owns the tables, can be obtained only for a function.
  Function *Dummy =
      Function::Create(FunctionType::get(Type::getVoidTy(Context), false), Function::ExternalLinkage, "f", Holder);
  const auto Machine = createMachine(TT);
  Holder.setDataLayout(Machine->createDataLayout());
  MachineModuleInfo Functions(Machine.get());
  const MachineFunction &MF = Functions.getOrCreateMachineFunction(*Dummy);
  const TargetSubtargetInfo &Subtarget = MF.getSubtarget();
  const TargetInstrInfo &TII = *Subtarget.getInstrInfo();
  const RegisterBankInfo &Banks = *Subtarget.getRegBankInfo();

  // The tables are the library's, so its version is recorded and not that of the headers.
  unsigned Major = 0, Minor = 0, Patch = 0;
  LLVMGetVersion(&Major, &Minor, &Patch);
  outs() << "version\t" << Major << '.' << Minor << '.' << Patch << '\n';
  printOpcodes(MF);
  printRegisters(*Subtarget.getRegisterInfo());
  printRegisterSets(*Subtarget.getRegisterInfo());
  for (unsigned Bank = 0; Bank < Banks.getNumRegBanks(); ++Bank)
    outs() << "bank\t" << Banks.getRegBank(Bank).getName() << '\n';
  printNames("target-flag", TII.getSerializableDirectMachineOperandTargetFlags());
  printNames("target-flag", TII.getSerializableBitmaskMachineOperandTargetFlags());
  printNames("memory-operand-flag", TII.getSerializableMachineMemOperandTargetFlags());
  printNames("target-index", TII.getSerializableTargetIndices());
  for (const SubtargetFeatureKV &Feature : Subtarget.getAllProcessorFeatures())
    printImplied("feature", getKey(Feature), Feature.Implies.getAsBitset(), Subtarget);
  for (const SubtargetSubTypeKV &Cpu : Subtarget.getAllProcessorDescriptions())
    printImplied("cpu", getKey(Cpu), Cpu.Implies.getAsBitset(), Subtarget);
  return 0;
}

void printFunction(const MachineFunction &MF) {
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  const BitVector &Reserved = MF.getRegInfo().getReservedRegs();
  SmallVector<unsigned> Saved;
  for (const MCPhysReg *Reg = TRI.getCalleeSavedRegs(&MF); *Reg != 0; ++Reg)
    Saved.push_back(*Reg);
  outs() << "function\t" << MF.getName();
  printList(Reserved.set_bits());
  printList(Saved);
  outs() << '\n';
}

int printFunctions(StringRef Path) {
  LLVMContext Context;
  SMDiagnostic Error;
  const auto Parser = createMIRParserFromFile(Path, Error, Context);
  const auto Parsed = Parser ? Parser->parseIRModule() : nullptr;
  if (!Parsed) {
    Error.print("dump", errs());
    return 1;
  }
  const auto Machine = createMachine(Triple(Triple::normalize(Triple(Parsed->getTargetTriple()).str())));
  Parsed->setDataLayout(Machine->createDataLayout());
  MachineModuleInfo Functions(Machine.get());
  if (Parser->parseMachineFunctions(*Parsed, Functions))
    return 1;
  outs() << "layout\t" << Parsed->getDataLayoutStr() << '\t' << getAsmInfo(*Machine).usesWindowsCFI() << '\n';
  for (const Function &F : *Parsed)
    if (const MachineFunction *MF = Functions.getMachineFunction(F))
      printFunction(*MF);
  return 0;
}

} // namespace

int main(int Count, char **Arguments) {
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
  const StringRef Mode = Count == 3 ? Arguments[1] : "";
  if (Mode == "tables")
    return printTables(Triple(Arguments[2]));
  if (Mode == "functions")
    return printFunctions(Arguments[2]);
  errs() << "usage: dump tables TRIPLE | dump functions FILE\n";
  return 2;
}
