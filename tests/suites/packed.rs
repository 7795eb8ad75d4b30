//! A `.mirb` file must behave like its text form, remain readable by later releases, and be rejected if corrupt.

use std::fs;
use std::path::PathBuf;

use mir_core::{Module, Pass, PassOptions, PrintOptions, ReadOptions, Source};
use mir_tests::generator::{self, Arch};
use mir_tests::{RunCommand, create_mirctl_command, create_temp_directory, find_files, get_tests_directory};

const FROM_MODEL: PrintOptions = PrintOptions { from_model_only: true, simplify: false };

/// Files in `stored` were written by a release and are never regenerated.
fn read_stored_file(name: &str) -> Vec<u8> {
    fs::read(get_tests_directory().join("stored").join(name)).unwrap()
}

fn with_module<R>(bytes: &[u8], action: impl FnOnce(&mut Module<'_>) -> R) -> Result<R, String> {
    let source = Source::new("in", bytes)?;
    let mut module = Module::parse(&source, &ReadOptions::default()).map_err(|error| source.render(&error))?;
    Ok(action(&mut module))
}

fn print_module(bytes: &[u8], options: PrintOptions) -> Result<String, String> {
    with_module(bytes, |module| module.print_with(options).into_string())
}

fn extract_function(bytes: &[u8], name: &str) -> Result<String, String> {
    let source = Source::new("in", bytes)?;
    let module = Module::extract(&source, &ReadOptions::default(), &[name]).map_err(|error| source.render(&error))?;
    Ok(module.print().into_string())
}

fn fold(module: &mut Module<'_>) -> Option<String> {
    module.run(Pass::Fold, &PassOptions { aggressive: true, ..PassOptions::default() }).ok()?;
    Some(module.print().into_string())
}

fn find_last_offset(bytes: &[u8], pattern: &str) -> usize {
    bytes.windows(pattern.len()).rposition(|window| window == pattern.as_bytes()).unwrap()
}

/// The sample has each field and flag that this format added.
#[test]
fn reads_format_version_2() {
    let (packed, text) = (read_stored_file("format-2.mirb"), read_stored_file("format-2.mir"));
    assert_eq!(print_module(&packed, PrintOptions::default()).unwrap().as_bytes(), text);
    assert_eq!(print_module(&packed, FROM_MODEL).unwrap().as_bytes(), text);
}

#[test]
fn reads_format_version_1() {
    let (packed, text) = (read_stored_file("format-1.mirb"), read_stored_file("format-1.mir"));
    assert_eq!(print_module(&packed, PrintOptions::default()).unwrap().as_bytes(), text);
    assert_eq!(print_module(&packed, FROM_MODEL).unwrap().as_bytes(), text);
    assert_eq!(extract_function(&packed, "pick").unwrap(), extract_function(&text, "pick").unwrap());
}

#[test]
fn packed_modules_match_their_text_form() {
    let files =
        find_files(&[get_tests_directory().join("filetests"), get_tests_directory().join("stored")], &["mir"]).unwrap();
    let generated =
        [Arch::X86_64, Arch::AArch64].map(|arch| (PathBuf::new(), generator::generate_module(arch, 0..20).into()));
    let mut compared_count = 0;
    for (path, text) in files.into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).chain(generated) {
        // Some filetests contain deliberately invalid input.
        let Ok(packed) = with_module(&text, |module| module.pack().unwrap()) else { continue };
        for options in [PrintOptions::default(), FROM_MODEL] {
            assert_eq!(print_module(&packed, options), print_module(&text, options), "{path:?}");
        }
        assert_eq!(with_module(&packed, fold), with_module(&text, fold), "{path:?}");
        assert_eq!(with_module(&packed, |module| module.pack().unwrap()).unwrap(), packed, "{path:?}");
        let list_function_names =
            |module: &mut Module<'_>| module.functions().iter().map(|func| func.name().to_owned()).collect();
        for name in with_module::<Vec<_>>(&text, list_function_names).unwrap() {
            assert_eq!(extract_function(&packed, &name), extract_function(&text, &name), "{path:?}");
        }
        compared_count += 1;
    }
    assert!(compared_count > 50);
}

#[test]
fn rejects_bit_flips_and_truncation() {
    let packed = read_stored_file("format-1.mirb");
    let extracted = extract_function(&packed, "pick");
    for offset in (0..packed.len()).filter(|offset| *offset < 32 || offset % 7 == 0) {
        let mut corrupt = packed.clone();
        corrupt[offset] ^= 1 << (offset % 8);
        assert!(with_module(&corrupt, |_| ()).is_err(), "byte {offset}");
        assert!(with_module(&packed[..offset], |_| ()).is_err(), "truncated at {offset}");
        let result = extract_function(&corrupt, "pick");
        assert!(result.is_err() || result == extracted, "byte {offset}");
    }
}

#[test]
fn errors_name_their_cause() {
    let packed = read_stored_file("format-1.mirb");
    let get_parse_error = |bytes: &[u8]| with_module(bytes, |_| ()).unwrap_err();
    let replace_byte = |offset: usize, byte| [&packed[..offset], &[byte], &packed[offset + 1..]].concat();
    assert!(
        get_parse_error(&packed[..packed.len() - 1]).starts_with("in: error: the packed file is corrupt: truncated")
    );
    assert!(get_parse_error(&replace_byte(100, b'?')).contains("checksum mismatch"));
    assert!(get_parse_error(&replace_byte(8, 9)).contains("packed format version 9"));
    assert!(get_parse_error(&replace_byte(5, b'\n')).contains("line-ending conversion"));
    assert!(get_parse_error(&packed.repeat(2)).contains("trailing data after the directory"));

    let unknown_opcode = replace_byte(find_last_offset(&packed, "TEST32rr"), b'B');
    let source = Source::new("in", &unknown_opcode).unwrap().without_checksums();
    let message = Module::parse(&source, &ReadOptions::default()).unwrap_err().to_string();
    assert!(message.ends_with("another target description: the current one has no opcode `BEST32rr`"), "{message}");
}

#[test]
fn extraction_reads_only_the_requested_function() {
    let mut packed = read_stored_file("format-1.mirb");
    let expected = extract_function(&packed, "generic").unwrap();
    for fragment in ["%local = alloca", "frame-setup PUSH64r"] {
        let offset = find_last_offset(&packed, fragment);
        packed[offset] = 0xff;
    }
    assert_eq!(extract_function(&packed, "generic").unwrap(), expected);
    assert!(extract_function(&packed, "pick").unwrap_err().contains("checksum mismatch"));
    assert!(extract_function(&packed, "pik").unwrap_err().contains("did you mean `pick`?"));
}

#[test]
fn commands_read_and_write_packed_files() {
    let directory = create_temp_directory();
    let run =
        |line: &str| create_mirctl_command().args(line.split(' ')).current_dir(&directory).run_with_input(&[]).unwrap();
    let read = |name: &str| fs::read(directory.path().join(name)).unwrap();
    fs::write(directory.path().join("a.mir"), generator::generate_module(Arch::AArch64, 0..5)).unwrap();
    assert!(run("pack a.mir --out-dir .").status.success());
    // Some outputs name their input, and llc is given a packed file's text on its standard input.
    let run_and_normalize = |line: String| {
        let text = create_mirctl_command().args(line.split(' ')).current_dir(&directory).read_stdout().unwrap();
        text.replace("a.mirb", "a.mir").replace("<stdin>", "a.mir")
    };
    let commands = "fmt;hoist;fold;verify;run -p strip-debug,debugify;extract --function f3;\
                    llc -o - -run-pass=branch-folder;llc -o - -run-pass=machine-cp";
    for command in commands.split(';') {
        assert_eq!(
            run_and_normalize(format!("{command} a.mirb")),
            run_and_normalize(format!("{command} a.mir")),
            "{command}"
        );
    }
    let piped =
        create_mirctl_command().args(["extract", "--function", "f3", "-"]).run_with_input(&read("a.mirb")).unwrap();
    assert_eq!(piped, run("extract --function f3 a.mir"));

    assert!(run("fold --in-place a.mirb").status.success());
    assert!(Source::is_packed(&read("a.mirb")));
    assert_eq!(run("fmt a.mirb"), run("fold a.mir"));
}

#[test]
fn diagnostics_point_into_the_text() {
    let text =
        String::from_utf8(read_stored_file("format-1.mir")).unwrap().replace("liveins: $rdi, $esi,", "liveins: $rdi,");
    let get_verify_messages = |bytes: &[u8]| {
        String::from_utf8(create_mirctl_command().args(["verify", "-"]).run_with_input(bytes).unwrap().stderr).unwrap()
    };
    let packed_messages = get_verify_messages(&with_module(text.as_bytes(), |module| module.pack().unwrap()).unwrap());
    assert!(packed_messages.contains("TEST32rr"), "{packed_messages}");
    let note = "note: line numbers refer to the output of `mirctl fmt`\n";
    assert_eq!(packed_messages.replace(note, ""), get_verify_messages(text.as_bytes()));
}

#[test]
fn a_file_that_is_truncated_during_extraction_is_an_error() {
    let text = generator::generate_module(Arch::X86_64, 0..2);
    let packed = with_module(text.as_bytes(), |module| module.pack().unwrap()).unwrap();
    let directory = create_temp_directory();
    let path = directory.path().join("a.mirb");
    fs::write(&path, &packed).unwrap();
    let file = fs::File::open(&path).unwrap();
    let source = Source::from_packed_file("in", &file).unwrap();
    let extract_from_file = || {
        let module = Module::extract(&source, &ReadOptions::default(), &["f1"]);
        module.map(|module| module.print().into_string()).map_err(|error| source.render(&error))
    };
    assert_eq!(extract_from_file().unwrap(), extract_function(&packed, "f1").unwrap());
    fs::write(&path, &packed[..packed.len() / 2]).unwrap();
    assert!(extract_from_file().unwrap_err().contains("truncated"));
}
