//! Caches the digest of each file version, so that neither a repeated probe nor a new daemon reads libLLVM again.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::cache_directory::read_boot_id;
use crate::get_default_cache_directory;
use crate::watch::FileStamp;

/// Smaller files are hashed too quickly to benefit from a record on disk.
const MIN_RECORDED_BYTES: u64 = 4 << 20;

#[derive(Debug, Default)]
pub struct DigestCache(Mutex<HashMap<FileStamp, blake3::Hash>>);

impl DigestCache {
    /// Hashes the whole file, because a patched binary keeps its build id.
    pub fn hash_file(&self, path: &Path) -> io::Result<blake3::Hash> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        let stamp = FileStamp::from(&metadata);
        if let Some(&digest) = self.lock_digests().get(&stamp) {
            return Ok(digest);
        }
        let record = (metadata.len() >= MIN_RECORDED_BYTES).then(|| DigestRecord::locate(path, &file, stamp)).flatten();
        let digest = match record.as_ref().and_then(DigestRecord::read) {
            Some(digest) => digest,
            None => {
                let digest = blake3::Hasher::new().update_reader(&file)?.finalize();
                // A write error is ignored: if `record` is missing, the next daemon rehashes `path`.
                let _ = record.map(|record| record.write(digest));
                digest
            }
        };
        self.lock_digests().insert(stamp, digest);
        Ok(digest)
    }

    /// Each update is a single insertion, so a poisoned map is still valid.
    fn lock_digests(&self) -> MutexGuard<'_, HashMap<FileStamp, blake3::Hash>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A file that contains a digest followed by its checksum, keyed by `version`.
struct DigestRecord {
    path: PathBuf,
    version: blake3::Hash,
}

impl DigestRecord {
    fn locate(path: &Path, file: &File, stamp: FileStamp) -> Option<Self> {
        // `stamp` is unique only per machine, and an image with fixed timestamps can repeat it on one machine.
        let (boot_id, mut first_page) = (read_boot_id().ok()?, [0; 4096]);
        file.read_exact_at(&mut first_page, 0).ok()?;
        let version = blake3::hash(&[&boot_id, format!("{stamp:?}").as_bytes(), &first_page].concat());
        let path_hash = blake3::hash(path.as_os_str().as_encoded_bytes());
        Some(Self { path: get_default_cache_directory()?.join("llc").join(format!("{path_hash}.digest")), version })
    }

    fn encode(&self, digest: blake3::Hash) -> Vec<u8> {
        [digest, blake3::keyed_hash(self.version.as_bytes(), digest.as_bytes())]
            .map(<[u8; blake3::OUT_LEN]>::from)
            .concat()
    }

    fn read(&self) -> Option<blake3::Hash> {
        let bytes = fs::read(&self.path).ok()?;
        Some(blake3::Hash::from_bytes(*bytes.first_chunk()?)).filter(|&digest| self.encode(digest) == bytes)
    }

    /// A partial write fails the checksum, so it needs no rename.
    fn write(&self, digest: blake3::Hash) -> io::Result<()> {
        self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&self.path, self.encode(digest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rejects_truncated_records_and_other_versions() {
        let directory = tempfile::tempdir().unwrap();
        let make_record = |version| DigestRecord { path: directory.path().join("a"), version: blake3::hash(version) };
        let (record, digest) = (make_record(b"1"), blake3::hash(b"contents"));
        record.write(digest).unwrap();
        assert_eq!((record.read(), make_record(b"2").read()), (Some(digest), None));
        fs::write(&record.path, &record.encode(digest)[..40]).unwrap();
        assert_eq!(record.read(), None);
    }
}
