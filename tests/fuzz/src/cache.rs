//! Fuzzes the entry formats of the disk cache and the shared cache.

use std::sync::LazyLock;

use mir_daemon::StoredEntries;
use tempfile::TempDir;

use crate::frames::decode_reply;

/// `input` is the entry body that follows the checksum.
pub fn fuzz_cache(input: &[u8]) -> bool {
    static ENTRIES: LazyLock<(StoredEntries, TempDir)> = LazyLock::new(|| {
        let directory = tempfile::tempdir().unwrap();
        (StoredEntries::new(directory.path()), directory)
    });
    let (entries, _) = &*ENTRIES;
    assert_eq!(entries.read_from_disk(input), None, "an entry without a checksum was accepted");
    assert_eq!(entries.read_shared(input), None, "an entry without a checksum was accepted");
    assert_eq!(entries.read_shared(&entries.write_shared(input)).as_deref(), Some(input));

    let checksummed_entry = entries.prepend_checksum(input);
    let from_disk = entries.read_from_disk(&checksummed_entry);
    assert_eq!(from_disk.as_deref(), Some(input));
    [from_disk, entries.read_shared(&checksummed_entry)].iter().flatten().filter(|body| decode_reply(body)).count() > 0
}
