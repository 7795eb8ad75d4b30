//! Tests the built-in descriptions for consistency, and against the architecture manuals.

use std::collections::BTreeSet;

use mir_targets::{
    Arch, Description, LlvmVersion, Opcode, OpcodeFlags, OperandKind, PhysReg, RegSet, Target, TargetError,
};

fn get_register(description: &Description<'_>, name: &str) -> PhysReg {
    description.find_register(name.as_bytes()).unwrap()
}

fn iter_builtin_descriptions() -> impl Iterator<Item = &'static Description<'static>> {
    LlvmVersion::ALL.into_iter().flat_map(|version| Arch::ALL.map(|arch| Description::builtin(arch, version)))
}

#[test]
fn shared_opcodes_keep_each_versions_own_numbers() {
    let get_copy_number = |version| Description::builtin(Arch::X86_64, version).opcode(Opcode::COPY).llvm_number();
    assert_eq!(LlvmVersion::ALL.map(get_copy_number), [19, 20, 20, 20, 20]);
    for description in iter_builtin_descriptions() {
        for opcode in description.opcodes() {
            assert_eq!(description.get_opcode_by_llvm_number(description.opcode(opcode).llvm_number()), opcode);
        }
        assert!(description.instr_info().get_branch_info(description).is_ok(), "{description:?}");
    }
}

#[test]
fn a_release_maps_to_the_closest_version() {
    use LlvmVersion::{V19, V21, V23};
    let releases = ["18.1.8", "21.1.8-vendor", "24.0.0git", "trunk", ""];
    assert_eq!(releases.map(LlvmVersion::find_closest), [Some(V19), Some(V21), Some(V23), None, None]);
    assert_eq!("21".parse(), Ok(V21));
    assert_eq!(
        "24".parse::<LlvmVersion>().unwrap_err().to_string(),
        "unsupported LLVM version \"24\"; expected 19 to 23"
    );
}

#[test]
fn name_lookup_round_trips() {
    for description in iter_builtin_descriptions() {
        assert!(
            description
                .opcodes()
                .all(|opcode| description.find_opcode(description.opcode(opcode).name().as_bytes()) == Some(opcode))
        );
        assert!(description.registers().all(|r| get_register(description, description.register_name(r)) == r));
        assert!(
            description
                .sub_reg_indices()
                .all(|i| description.find_sub_reg_index(description.sub_reg_index_name(i).as_bytes()) == Some(i))
        );
        assert!(
            description
                .classes()
                .all(|c| description.find_class(description.class_name(c).to_lowercase().as_bytes()) == Some(c))
        );
        assert!(
            description.masks().all(|mask| description.find_mask(description.mask_name(mask).as_bytes()) == Some(mask))
        );
        assert!(description.target_flags().all(|flag| description.is_target_flag(flag)));
        assert_eq!(description.find_register(b"noreg"), Some(PhysReg::NONE));
        assert_eq!(description.find_opcode(b"COPY"), Some(Opcode::COPY));
        assert_eq!(description.find_sub_reg_index(b""), None);
    }
}

#[test]
fn lookup_of_a_mutated_name_has_no_false_match() {
    for description in iter_builtin_descriptions() {
        for name in description.opcodes().map(|opcode| description.opcode(opcode).name().as_bytes()) {
            for index in 0..name.len() {
                let mut mutated_name = name.to_vec();
                mutated_name[index] ^= 1;
                for query in [&mutated_name, &name[..index]] {
                    assert!(
                        description
                            .find_opcode(query)
                            .is_none_or(|found| description.opcode(found).name().as_bytes() == query)
                    );
                }
            }
        }
    }
}

#[test]
fn registers_overlap_when_they_share_a_unit() {
    for description in iter_builtin_descriptions() {
        for a in description.registers() {
            let units: BTreeSet<_> = description.units(a).collect();
            for b in description.registers() {
                assert_eq!(
                    description.registers_overlap(a, b),
                    description.units(b).any(|unit| units.contains(&unit)),
                    "{a:?} {b:?}"
                );
            }
            assert_eq!(description.sub_register_set(a), description.sub_registers(a).chain([a]).collect());
            assert!(
                !description.registers_overlap(a, PhysReg::NONE) && !description.registers_overlap(PhysReg::NONE, a)
            );
        }
    }
}

#[test]
fn x86_64_descriptions_match_the_manual() {
    LlvmVersion::ALL.into_iter().for_each(check_x86_64_description);
}

fn check_x86_64_description(version: LlvmVersion) {
    let description = Description::builtin(Arch::X86_64, version);
    let get_opcode_info = |name: &str| description.opcode(description.find_opcode(name.as_bytes()).unwrap());
    assert_eq!(get_opcode_info("JMP_1").flags(), OpcodeFlags::BRANCH | OpcodeFlags::TERMINATOR | OpcodeFlags::BARRIER);
    assert_eq!(get_opcode_info("MOV32mr").flags(), OpcodeFlags::MAY_STORE);
    assert!(get_opcode_info("DIVSDrm").flags().contains(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_RAISE_FP_EXCEPTION));
    assert!(get_opcode_info("SEH_PushReg").flags().contains(OpcodeFlags::WINDOWS_UNWIND));
    assert_eq!(get_opcode_info("JCC_1").operands()[1].kind(), OperandKind::ConditionCode);
    assert_eq!(get_opcode_info("G_ZEXT").operands()[1].kind(), OperandKind::GenericType(1));
    assert_eq!(get_opcode_info("ADD32rr").operands()[1].tied_to(), Some(0));
    assert_eq!(
        get_opcode_info("ADD32rr").operands()[2].class().map(|class| description.class_name(class)),
        Some("GR32")
    );
    assert!(get_opcode_info("ADD32rr").implicit_defs().eq([description.flags_register()]));
    assert!(get_opcode_info("MOV32rm").operands()[1].has_pointer_class());

    let high_byte = description.find_sub_reg_index(b"sub_8bit_hi").unwrap();
    assert_eq!(
        description.sub_register(get_register(description, "rax"), high_byte),
        Some(get_register(description, "ah"))
    );
    assert_eq!(description.sub_register(get_register(description, "rsi"), high_byte), None);
    assert!(!description.registers_overlap(get_register(description, "al"), get_register(description, "ah")));
    assert!(description.is_artificial(get_register(description, "hax")));
    let preserved_registers = description.get_preserved_registers(description.find_mask(b"csr_64").unwrap());
    assert!(
        preserved_registers.contains(get_register(description, "ebx"))
            && !preserved_registers.contains(get_register(description, "rax"))
    );
}

#[test]
fn aarch64_descriptions_match_the_manual() {
    LlvmVersion::ALL.into_iter().for_each(check_aarch64_description);
}

fn check_aarch64_description(version: LlvmVersion) {
    let description = Description::builtin(Arch::AArch64, version);
    let get_opcode_info = |name: &str| description.opcode(description.find_opcode(name.as_bytes()).unwrap());
    let find_condition_index =
        |name| get_opcode_info(name).operands().iter().position(|o| o.kind() == OperandKind::ConditionCode);
    assert_eq!(["Bcc", "CSELWr", "CCMPXi", "CBZW"].map(find_condition_index), [Some(0), Some(3), Some(3), None]);
    assert!(get_opcode_info("STXRW").operands()[0].is_early_clobber());
    assert_eq!(get_opcode_info("BL").size(), 4);
    assert!(
        description.is_constant(get_register(description, "xzr"))
            && !description.is_constant(description.stack_pointer())
    );
    assert!(description.covers(description.frame_pointer(), get_register(description, "w29")));
    assert!(description.class_contains(description.find_class(b"gpr64sp").unwrap(), description.stack_pointer()));
    assert!(description.register_banks().any(|bank| bank == "fpr"));
    assert!(
        description.is_target_flag("aarch64-page")
            && description.is_target_flag("aarch64-nc")
            && !description.is_target_flag("x86-plt")
    );
}

#[test]
fn register_sets_behave_like_ordered_sets() {
    let registers: Vec<_> = Description::builtin(Arch::AArch64, LlvmVersion::default()).registers().collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for size in 0..200 {
        let [a, b] = [(); 2].map(|()| BTreeSet::from_iter(rng.choose_multiple(registers.iter().copied(), size)));
        let [mut x, y] = [&a, &b].map(|set| set.iter().copied().collect::<RegSet>());
        assert!((x | y).iter().eq(&a | &b) && (x & y).iter().eq(&a & &b) && (x - y).iter().eq(&a - &b));
        assert_eq!((x.len(), x.is_empty(), x.intersects(&y)), (a.len(), a.is_empty(), !a.is_disjoint(&b)));
        b.iter().for_each(|&register| x.remove(register));
        assert!(x.iter().eq(&a - &b));
    }
}

#[test]
fn unsupported_architectures_are_rejected() {
    for triple in ["", "-", "i686-pc-linux-gnu", "riscv64", "armv7-none-eabi", "linux-x86_64", "é", "x86"] {
        assert_eq!(Target::new(triple, None).unwrap_err(), TargetError::Unsupported { triple: triple.into() });
    }
    let error =
        Target::new("arm64-apple-ios", Some(Description::builtin(Arch::X86_64, LlvmVersion::default()))).unwrap_err();
    assert_eq!(error.to_string(), "the target description is for x86_64, but the triple is \"arm64-apple-ios\"");
}

#[test]
fn host_triple_has_the_host_architecture() {
    assert_eq!(Target::new(&Target::host_triple(), None).unwrap().arch().name(), std::env::consts::ARCH);
}
