//! The YAML encodings of model values.

use std::fmt::Display;
use std::marker::PhantomData;

use super::tree::YamlValue;
use super::writer::YamlWriter;
use crate::Result;
use crate::mir::{Keyword, Text};
use crate::text::parse::Builder;

/// Reads and writes one type of value. Codecs are uninhabited types that `schema` composes.
pub(in crate::text) trait Codec {
    type Model;
    fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<Self::Model>;
    fn write(model: &Self::Model, writer: &mut YamlWriter<'_>);
}

pub(super) enum Bool {}

impl Codec for Bool {
    type Model = bool;

    fn read(value: YamlValue<'_>, _: &mut Builder<'_, '_>) -> Result<bool> {
        match value.as_scalar()? {
            "false" | "False" | "FALSE" | "no" | "No" | "NO" | "n" | "N" | "off" | "Off" | "OFF" => Ok(false),
            "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "y" | "Y" | "on" | "On" | "ON" => Ok(true),
            _ => Err(value.error("expected `true` or `false`")),
        }
    }

    fn write(model: &bool, writer: &mut YamlWriter<'_>) {
        writer.write_plain_scalar(if *model { "true" } else { "false" });
    }
}

pub(super) struct Number<T>(PhantomData<T>);

impl<T: TryFrom<i128> + Display> Codec for Number<T> {
    type Model = T;

    fn read(value: YamlValue<'_>, _: &mut Builder<'_, '_>) -> Result<T> {
        let build_range_error =
            || value.error(format!("expected a number that fits in {}", std::any::type_name::<T>()));
        parse_integer(value.as_scalar()?).and_then(|number| T::try_from(number).ok()).ok_or_else(build_range_error)
    }

    fn write(model: &T, writer: &mut YamlWriter<'_>) {
        writer.write_display(model);
    }
}

/// As in llc, the prefix selects the radix, so `010` is octal.
#[inline]
fn parse_integer(text: &str) -> Option<i128> {
    let (sign, magnitude) = text.strip_prefix('-').map_or((1, text), |magnitude| (-1, magnitude));
    let (radix, prefix_len) = match magnitude.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, 2),
        [b'0', b'b' | b'B', ..] => (2, 2),
        [b'0', b'o', ..] => (8, 2),
        [b'0', _, ..] => (8, 1),
        _ => (10, 0),
    };
    Some(sign * i128::from(u64::from_str_radix(&magnitude[prefix_len..], radix).ok()?))
}

/// A power of two, or zero for none.
pub(super) enum Alignment {}

impl Codec for Alignment {
    type Model = u64;

    fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<u64> {
        let alignment = Number::<u64>::read(value, builder)?;
        if alignment.count_ones() <= 1 {
            Ok(alignment)
        } else {
            Err(value.error(format!("alignment {alignment} is not a power of two")))
        }
    }

    fn write(model: &u64, writer: &mut YamlWriter<'_>) {
        writer.write_display(model);
    }
}

/// A size for which `u32::MAX` encodes unknown.
pub(super) enum SizeOrUnknown {}

impl Codec for SizeOrUnknown {
    type Model = Option<u32>;

    fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<Option<u32>> {
        Ok(Some(Number::read(value, builder)?).filter(|&size| size != u32::MAX))
    }

    fn write(model: &Option<u32>, writer: &mut YamlWriter<'_>) {
        writer.write_display(model.unwrap_or(u32::MAX));
    }
}

pub(super) enum StringValue {}

impl Codec for StringValue {
    type Model = Text;

    fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<Text> {
        Ok(builder.func.add_text(value.as_scalar()?))
    }

    fn write(model: &Text, writer: &mut YamlWriter<'_>) {
        writer.write_string(writer.func.text(*model));
    }
}

pub(super) struct KeywordValue<T>(PhantomData<T>);

impl<T: Keyword> Codec for KeywordValue<T> {
    type Model = T;

    fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<T> {
        let word = value.as_scalar()?;
        builder.check_name(word, || value.offset())?;
        let build_keyword_error = || value.error(format!("expected one of: {}", T::KEYWORDS.join(", ")));
        T::from_keyword(word).ok_or_else(|| build_keyword_error().with_suggestion(word, T::KEYWORDS.iter().copied()))
    }

    fn write(model: &T, writer: &mut YamlWriter<'_>) {
        writer.write_plain_scalar(model.as_keyword());
    }
}

/// A value that is `None` only if its key is absent.
pub(super) struct Optional<C>(PhantomData<C>);

impl<C: Codec> Codec for Optional<C> {
    type Model = Option<C::Model>;

    fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<Self::Model> {
        // LLVM's YAML reader treats `<none>` as an absent optional key.
        C::read(value, builder)
            .map(Some)
            .or_else(|error| (value.as_scalar() == Ok("<none>")).then_some(None).ok_or(error))
    }

    fn write(model: &Self::Model, writer: &mut YamlWriter<'_>) {
        if let Some(model) = model {
            C::write(model, writer);
        }
    }
}

/// A block sequence or, if `FLOW`, a flow sequence.
pub(super) struct List<C, const FLOW: bool = false>(PhantomData<C>);
pub(super) type FlowList<C> = List<C, true>;

impl<C: Codec, const FLOW: bool> Codec for List<C, FLOW> {
    type Model = Vec<C::Model>;

    fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<Self::Model> {
        value.items()?.map(|item| C::read(item, builder)).collect()
    }

    fn write(model: &Self::Model, writer: &mut YamlWriter<'_>) {
        if !FLOW {
            return writer.write_block_list(model, C::write);
        }
        writer.write_flow_collection(["[ ", " ]"], |writer| {
            for item in model {
                writer.start_flow_entry();
                C::write(item, writer);
            }
        });
    }
}

/// The condition under which a key is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum KeyPresence {
    Required,
    /// Like `UnlessSimplified`, and printed even in simplified text.
    Always,
    /// Omitted only in simplified text, if it has the default value. Its absence marks a frame as hand-written.
    UnlessSimplified,
    /// llc prints it only when it is not the default.
    IfNonDefault,
}

/// Declares the codec of a struct: a map, in `block` or `flow` style, with a key for each listed field. A key
/// with `if` exists only in the dialects that have that construct.
macro_rules! record {
    ($vis:vis $codec:ident = $style:ident $model:ty $(, also $extra:literal)? {
        $($presence:ident $key:literal $(if $required:ident)? => $($field:ident).+: $field_codec:ty,)*
    }) => {
        $vis enum $codec {}

        impl Codec for $codec {
            type Model = $model;

            fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<$model> {
                let (mut fields, mut model, mut missing) = (value.read_fields()?, <$model>::default(), None);
                $(if builder.dialect.contains(record!(@required $($required)?)) {
                    match fields.take($key) {
                        Some(value) => model.$($field).+ = <$field_codec>::read(value, builder)?,
                        None => match KeyPresence::$presence {
                            KeyPresence::Required => missing = missing.or(Some($key)),
                            KeyPresence::Always | KeyPresence::UnlessSimplified => builder.is_hand_written = true,
                            KeyPresence::IfNonDefault => {}
                        },
                    }
                })*
                $(fields.take($extra);)?
                const KEYS: &[(&str, Dialect)] =
                    &[$(($key, record!(@required $($required)?)),)* $(($extra, Dialect::empty()))?];
                fields.finish(KEYS, builder.dialect)?;
                missing.map_or(Ok(model), |key: &str| Err(value.error(format!("the key `{key}` is missing"))))
            }

            fn write(model: &$model, writer: &mut YamlWriter<'_>) {
                let default = <$model>::default();
                record!(@$style writer, |writer| {
                    $(if writer.dialect.contains(record!(@required $($required)?))
                        && (matches!(KeyPresence::$presence, KeyPresence::Required | KeyPresence::Always)
                            || (KeyPresence::$presence == KeyPresence::UnlessSimplified && !writer.simplify)
                            || model.$($field).+ != default.$($field).+)
                    {
                        writer.write_key($key);
                        <$field_codec>::write(&model.$($field).+, writer);
                    })*
                });
            }
        }
    };
    (@required) => { Dialect::empty() };
    (@required $required:ident) => { Dialect::$required };
    (@block $writer:ident, $entries:expr) => { $writer.write_block_map($entries) };
    (@flow $writer:ident, $entries:expr) => { $writer.write_flow_collection(["{ ", " }"], $entries) };
}
pub(super) use record;
