//! Codecs for scalars that contain machine code syntax: registers, blocks and metadata.

use super::codec::{Codec, List, Number};
use super::schema::SavePointRecord;
use super::tree::YamlValue;
use super::writer::YamlWriter;
use crate::Result;
use crate::mir::{Block, MachineMetadata, Metadata, Reg, SavePoint, Text, VirtReg};
use crate::text::dialect::Dialect;
use crate::text::parse::{Builder, Parser};
use crate::text::print::Printer;

fn parse_scalar<T>(
    value: YamlValue<'_>,
    builder: &mut Builder<'_, '_>,
    read: impl FnOnce(&mut Parser<'_, '_, '_, '_>) -> Result<T>,
) -> Result<T> {
    let mut parser = Parser::new(value.as_scalar()?.trim_end(), value.offset(), builder);
    let model = read(&mut parser)?;
    if !parser.lexer.is_at_end() {
        return Err(parser.lexer.error_expected("the end of the value"));
    }
    let is_canonical = parser.lexer.is_canonical;
    builder.is_frame_modified |= !is_canonical;
    Ok(model)
}

fn print_scalar(writer: &mut YamlWriter<'_>, write: impl FnOnce(&mut Printer<'_, '_>)) {
    writer.write_string(&Printer::print_to_string(writer.func, write));
}

/// A register, or `''` for none.
pub(super) enum Register {}

impl Codec for Register {
    type Model = Reg;

    fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<Reg> {
        if value.as_scalar()?.is_empty() {
            Ok(Reg::NONE)
        } else {
            parse_scalar(value, builder, |parser| parser.parse_register())
        }
    }

    fn write(model: &Reg, writer: &mut YamlWriter<'_>) {
        if *model == Reg::NONE {
            writer.write_string("")
        } else {
            print_scalar(writer, |printer| printer.print_register(*model))
        }
    }
}

/// The number of a virtual register, without `%`.
pub(super) enum RegisterId {}

impl Codec for RegisterId {
    type Model = VirtReg;

    fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<VirtReg> {
        let number = Number::read(value, builder)?;
        Ok(builder.get_or_create_numbered_register(number, value.offset()))
    }

    fn write(model: &VirtReg, writer: &mut YamlWriter<'_>) {
        writer.write_display(writer.func[*model].number);
    }
}

pub(super) enum BlockName {}

impl Codec for BlockName {
    type Model = Block;

    fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<Block> {
        parse_scalar(value, builder, |parser| parser.parse_block_reference())
    }

    fn write(model: &Block, writer: &mut YamlWriter<'_>) {
        print_scalar(writer, |printer| printer.print_block_reference(*model));
    }
}

/// Zero or more concatenated metadata references, as in `'!7!9'`.
pub(super) enum MetadataList {}

impl Codec for MetadataList {
    type Model = Vec<Metadata>;

    fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<Vec<Metadata>> {
        parse_scalar(value, builder, |parser| {
            let mut nodes = Vec::new();
            while !parser.lexer.is_at_end() {
                nodes.extend(parser.parse_metadata()?);
            }
            Ok(nodes)
        })
    }

    fn write(model: &Vec<Metadata>, writer: &mut YamlWriter<'_>) {
        print_scalar(writer, |printer| model.iter().for_each(|&node| printer.print_metadata(node)));
    }
}

pub(super) enum NodeDefinition {}

impl Codec for NodeDefinition {
    type Model = MachineMetadata;

    fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<MachineMetadata> {
        parse_scalar(value, builder, |parser| parser.parse_machine_metadata())
    }

    fn write(model: &MachineMetadata, writer: &mut YamlWriter<'_>) {
        print_scalar(writer, |printer| printer.print_machine_metadata(model));
    }
}

/// A list of strings such as `'bb_id 1, 0, 2'`. llc prints them without the quotes that it needs to parse them.
pub(super) enum PrefetchTargets {}

impl Codec for PrefetchTargets {
    type Model = Vec<Text>;

    fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<Vec<Text>> {
        let mut numbers = Vec::new();
        for item in value.items()? {
            for field in item.as_scalar()?.split(',').map(str::trim) {
                let digits = if numbers.len() % 3 == 0 { field.strip_prefix("bb_id ") } else { Some(field) };
                numbers.push(digits.and_then(|digits| digits.parse::<u32>().ok()));
            }
        }
        let targets = numbers.chunks(3).map(|numbers| match numbers {
            [Some(id), Some(clone), Some(call)] => Ok(builder.func.add_text(&format!("bb_id {id}, {clone}, {call}"))),
            _ => Err(value.error("expected prefetch targets of the form `'bb_id 1, 0, 2'`")),
        });
        targets.collect()
    }

    fn write(model: &Vec<Text>, writer: &mut YamlWriter<'_>) {
        writer.write_flow_collection(["[ ", " ]"], |writer| {
            for &target in model {
                writer.start_flow_entry();
                writer.write_display(format_args!("'{}'", writer.func.text(target)));
            }
        });
    }
}

/// A list of save or restore points.
pub(super) enum SavePoints {}

impl Codec for SavePoints {
    type Model = Vec<SavePoint>;

    fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<Vec<SavePoint>> {
        match value.as_scalar() {
            // The value of a bare `savePoint:` is an empty scalar, and so is the empty string of older versions.
            Ok("") => builder.has_older_spelling = true,
            Ok(_) => builder
                .require(Dialect::SCALAR_SAVE_POINTS, "a string as a save or restore point", || value.offset())?,
            Err(_) => {}
        }
        List::<SavePointRecord>::read(value, builder)
    }

    fn write(model: &Vec<SavePoint>, writer: &mut YamlWriter<'_>) {
        List::<SavePointRecord>::write(model, writer);
    }
}

/// The block of the only save or restore point, or `''` for none.
pub(super) enum SingleSavePoint {}

impl Codec for SingleSavePoint {
    type Model = Vec<SavePoint>;

    fn read(value: YamlValue<'_>, builder: &mut Builder<'_, '_>) -> Result<Vec<SavePoint>> {
        if value.as_scalar().is_err() {
            builder.require(Dialect::SAVE_POINT_LISTS, "a list of save or restore points", || value.offset())?;
        }
        if value.as_scalar()?.is_empty() {
            return Ok(Vec::new());
        }
        Ok(vec![SavePoint { block: Some(BlockName::read(value, builder)?), registers: Vec::new() }])
    }

    fn write(model: &Vec<SavePoint>, writer: &mut YamlWriter<'_>) {
        match model.first().and_then(|point| point.block) {
            Some(block) => BlockName::write(&block, writer),
            None => writer.write_string(""),
        }
    }
}
