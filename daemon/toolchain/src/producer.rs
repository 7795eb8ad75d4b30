//! Reads the LLVM version that wrote a bitcode file. An older llc fails on it with an error such as "Invalid record".

use llvm_bitcode::BitStreamReader;
use llvm_bitcode::bitcode::Signature;
use llvm_bitcode::read::BlockItem;

use crate::module_info::read_record_bytes;

/// The length of a prefix that holds the identification block.
pub const BITCODE_HEADER_BYTES: usize = 512;

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
/// Darwin's wrapper. Its third 32-bit field is the offset of the bitcode.
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
const IDENTIFICATION_BLOCK: u32 = 13;
const PRODUCER_RECORD: u64 = 1;

#[derive(Debug, PartialEq, Eq)]
pub struct BitcodeProducer {
    major: u32,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{input_name}: error: the bitcode is from LLVM {producer_major}, and llc is from LLVM {llc_major}, which cannot read \
     newer bitcode; set MIRCTL_LLC to the llc of LLVM {producer_major} or later"
)]
pub struct NewerBitcodeError {
    input_name: String,
    producer_major: u32,
    llc_major: u32,
}

impl BitcodeProducer {
    /// `header` is a file, or its first [`BITCODE_HEADER_BYTES`]. Returns `None` unless it is bitcode whose producer
    /// uses LLVM's version numbers.
    pub fn read(header: &[u8]) -> Option<Self> {
        // The bitstream reader requires all of a wrapped stream, so the wrapper is skipped here.
        let offset =
            if header.starts_with(WRAPPER_MAGIC) { u32::from_le_bytes(*header.get(8..)?.first_chunk()?) } else { 0 };
        let bitcode = header.get(offset as usize..).filter(|bitcode| bitcode.starts_with(BITCODE_MAGIC))?;
        let mut reader = BitStreamReader::new();
        let mut stream = reader.iter_bitcode(Signature::parse(bitcode)?.1);
        let BlockItem::Block(mut block) = stream.try_next().ok()?? else { return None };
        let is_identification = block.id == IDENTIFICATION_BLOCK;
        let producer = match block.try_next().ok()?? {
            BlockItem::Record(record) if is_identification && record.id == PRODUCER_RECORD => {
                read_record_bytes(record).ok()?
            }
            _ => return None,
        };
        let release = str::from_utf8(&producer).ok()?.strip_prefix("LLVM")?;
        Some(Self { major: release.split('.').next()?.parse().ok()? })
    }

    pub fn check_reader(&self, input_name: &str, llc_major: u32) -> Result<(), NewerBitcodeError> {
        if self.major <= llc_major {
            return Ok(());
        }
        Err(NewerBitcodeError { input_name: input_name.into(), producer_major: self.major, llc_major })
    }
}
