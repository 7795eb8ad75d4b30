//! Converts an llc command line to a job for mirctl's own passes, if they support all of its flags.

use mir_core::Pass;
use mir_ipc::{Pipeline, Retarget};
use mir_toolchain::AGGRESSIVE_FLAG_NAME;
use mir_toolchain::triple::normalize_triple;

use super::arguments::{Arguments, Flag};

#[derive(Debug)]
pub(super) struct NativeJob<'a> {
    pipeline: Pipeline<'a>,
    triple: String,
    features: String,
}

impl<'a> NativeJob<'a> {
    pub(super) fn new(arguments: &'a Arguments) -> Option<Self> {
        let mut pipeline = Pipeline::of(parse_pass_names(arguments)?);
        // llc always verifies its input.
        pipeline.verify_input = true;
        pipeline.debug_info.debugify_only = true;
        let mut job = Self { pipeline, triple: String::new(), features: String::new() };
        arguments.flags.iter().try_for_each(|flag| job.apply_flag(flag))?;
        Some(job)
    }

    /// Returns `None` if `flag` is unsupported.
    fn apply_flag(&mut self, flag: &'a Flag) -> Option<()> {
        let pipeline = &mut self.pipeline;
        let require_one_of = |values: &str| values.split(' ').any(|value| Some(value) == flag.text()).then_some(());
        match flag.name.as_str() {
            "o" | "out-dir" | "run-pass" | "start-before" | "stop-after" => drop(flag.value.as_ref()?),
            AGGRESSIVE_FLAG_NAME => pipeline.aggressive = flag.value.is_none().then_some(true)?,
            "x" => require_one_of("mir")?,
            "mtriple" => self.triple = normalize_triple(flag.text()?)?,
            "mcpu" => pipeline.retarget.cpu = flag.text()?,
            "mattr" => flag.text()?.split_terminator(',').for_each(|feature| add_feature(&mut self.features, feature)),
            "verify-machineinstrs" => pipeline.verify_each = flag.parse_bool()?,
            "simplify-mir" => pipeline.simplify = flag.parse_bool()?,
            "enable-tail-merge" => pipeline.tail_merge = Some(flag.parse_bool()?),
            "tail-merge-size" => pipeline.tail_merge_size = Some(flag.parse_number().filter(|&size| size > 0)?),
            "tail-merge-threshold" => pipeline.tail_merge_threshold = Some(flag.parse_number()?),
            "mir-strip-debugify-only" => pipeline.debug_info.debugify_only = flag.parse_bool()?,
            "debugify-level" => {
                require_one_of("locations location+variables")?;
                pipeline.debug_info.locations_only = flag.text()? == "locations";
            }
            // These values do not affect the passes' output in llc either. Call site info is always kept.
            "O" => require_one_of("0 1 2 3")?,
            "relocation-model" => require_one_of("static pic")?,
            "emit-call-site-info" => flag.parse_bool()?.then_some(())?,
            _ => return None,
        }
        Some(())
    }

    /// Whether llc also implements every pass and option.
    pub(super) fn is_supported_by_llc(&self) -> bool {
        !self.pipeline.aggressive
            && self.pipeline.passes.iter().all(|name| Pass::from_name(name).and_then(Pass::llc_name).is_some())
    }

    pub(super) fn checks_debug_info(&self) -> bool {
        self.pipeline.passes.contains(&Pass::CheckDebugify.name())
    }

    pub(super) fn triple(&self) -> Option<&str> {
        Some(self.triple.as_str()).filter(|triple| !triple.is_empty())
    }

    pub(super) fn to_pipeline(&self) -> Pipeline<'_> {
        let retarget = Retarget { triple: &self.triple, features: &self.features, ..self.pipeline.retarget };
        Pipeline { retarget, ..self.pipeline.clone() }
    }
}

fn parse_pass_names(arguments: &Arguments) -> Option<Vec<&'static str>> {
    let (start_flag, stop_flag) = (arguments.find_flag("start-before"), arguments.find_flag("stop-after"));
    if arguments.find_flag("run-pass").is_none() {
        // Of mirctl's passes, only `fold` is in llc's pipeline, and not at -O0.
        let is_fold = [start_flag?, stop_flag?].iter().all(|flag| flag.text() == Pass::Fold.llc_name());
        return (is_fold && arguments.get_text("O") != Some("0")).then(|| vec![Pass::Fold.name()]);
    }
    let pass_lists = arguments.flags.iter().filter(|flag| flag.name == "run-pass").map(Flag::text);
    let pass_lists = pass_lists.collect::<Option<Vec<_>>>().filter(|_| start_flag.or(stop_flag).is_none())?;
    let names = pass_lists.iter().flat_map(|list| list.split(',')).filter(|&name| name != "none");
    names.map(|name| Pass::from_name(name).map(Pass::name)).collect()
}

fn add_feature(features: &mut String, feature: &str) {
    let separator = if features.is_empty() { "" } else { "," };
    let sign = if feature.starts_with(['+', '-']) { "" } else { "+" };
    features.extend([separator, sign, &feature.to_ascii_lowercase()]);
}
