// Defines the pass and inserts it into LLVM's pipeline.
//
// This file must have no static constructors: they would run before the LLVM version check.

#include "bridge.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/PassInfo.h"
#include "llvm/Target/TargetMachine.h"

#if LLVM_VERSION_MAJOR >= 21
#include "llvm/Target/RegisterTargetPassConfigCallback.h"
#else
#include "llvm/IR/LegacyPassManagers.h"
#include "llvm/InitializePasses.h"
#endif

using namespace llvm;
using namespace mirctl;

namespace {

constexpr StringLiteral PassName = "mirctl's hoisting and sinking";

class AggressivePass : public MachineFunctionPass {
public:
  static inline char ID = 0;

  explicit AggressivePass(char &PassID = ID) : MachineFunctionPass(PassID) {}

  StringRef getPassName() const override { return PassName; }

protected:
  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    using Property = MachineFunctionProperties::Property;
    const MachineFunctionProperties &Properties = MF.getProperties();
    // The flat form cannot represent virtual registers, or a shrink-wrapped prologue that is not yet inserted.
    const bool IsRepresentable = Properties.hasProperty(Property::NoVRegs) &&
                                 Properties.hasProperty(Property::TracksLiveness) && !hasSavePoint(MF.getFrameInfo());
    if (MF.size() == 1 || !IsRepresentable || skipFunction(MF.getFunction()))
      return false;
    if (!Planner) {
      const TargetSubtargetInfo &Subtarget = MF.getSubtarget();
      Planner.reset(flat::mirctl_planner_new(toByteSlice(MF.getTarget().getTargetTriple().str()),
                                             Subtarget.getInstrInfo()->getNumOpcodes(),
                                             Subtarget.getRegisterInfo()->getNumRegs()));
    }
    flat::Slice<flat::Step> Steps{};
    const flat::Function Flat = flattenFunction(MF);
    if (!flat::mirctl_plan_function(Planner.get(), &Flat, &Steps))
      MF.getFunction().getContext().diagnose(GenericDiagnostic(
          "mirctl failed on '" + MF.getName() + "' and left it unchanged; please report this", DS_Warning));
    if (Steps.Size != 0)
      replaySteps(MF, {Steps.Data, Steps.Size});
    return Steps.Size != 0;
  }

private:
  std::unique_ptr<flat::Planner, void (*)(flat::Planner *)> Planner{nullptr, flat::mirctl_planner_free};
};

// The pass follows the branch folder, which gives the largest size reduction. That also precedes the expansion of
// pseudos into sequences that the linker may relax.
#if LLVM_VERSION_MAJOR >= 21
void addToPipeline(PassRegistry &) {
  static const RegisterTargetPassConfigCallback Callback(
      [](TargetMachine &, PassManagerBase &, TargetPassConfig *Config) {
        Config->insertPass(&BranchFolderPassID, &AggressivePass::ID);
      });
}
#else
// These versions have no pipeline callback. The registry creates this pass instead of the branch folder, and it
// schedules that before itself. It has the branch folder's ID, so that flags such as `-stop-after` still match.
class BranchFolderSuccessor final : public AggressivePass {
public:
  static inline PassInfo::NormalCtor_t CreateBranchFolder = nullptr;

  BranchFolderSuccessor() : AggressivePass(BranchFolderPassID) {}

  void preparePassManager(PMStack &Stack) override {
    Stack.top()->getTopLevelManager()->schedulePass(CreateBranchFolder());
  }
};

void addToPipeline(PassRegistry &Registry) {
  initializeBranchFolderPassPass(Registry);
  auto *Info = const_cast<PassInfo *>(Registry.getPassInfo(&BranchFolderPassID));
  BranchFolderSuccessor::CreateBranchFolder = Info->getNormalCtor();
  Info->setNormalCtor(callDefaultCtor<BranchFolderSuccessor>);
}
#endif

void registerPass() {
  static const PassInfo Info(PassName, "mirctl-aggressive", &AggressivePass::ID, callDefaultCtor<AggressivePass>,
                             /*isCFGOnly=*/false, /*is_analysis=*/false);
  PassRegistry &Registry = *PassRegistry::getPassRegistry();
  Registry.registerPass(Info);
  addToPipeline(Registry);
}

// Declared in src/load.rs.
struct EntryPoints {
  void (*RegisterPass)();
};

} // namespace

extern "C" const EntryPoints mirctl_entry_points = {registerPass};
