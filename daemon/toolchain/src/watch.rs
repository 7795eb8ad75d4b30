//! Detects that a file was replaced, rewritten, deleted or created. It runs per job, so it minimises system calls.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Changes whenever a file is replaced or rewritten, or a directory gains or loses an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileStamp {
    device: u64,
    inode: u64,
    size: u64,
    change_time: (i64, i64),
}

impl From<&Metadata> for FileStamp {
    fn from(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.len(),
            change_time: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct WatchList {
    /// The stamp is `None` for a dangling symbolic link.
    files: BTreeMap<PathBuf, Option<FileStamp>>,
    /// Paths that do not exist, by parent directory. While its stamp is unchanged, one `stat` covers them all.
    absent_paths: BTreeMap<PathBuf, (Option<FileStamp>, BTreeSet<PathBuf>)>,
}

impl WatchList {
    /// Records the state of `path`, which need not exist. An existing record of `path` is kept.
    pub fn watch_path(&mut self, path: &Path) -> io::Result<()> {
        let Some(parent) = path.parent() else { return Ok(()) };
        let parent_stamp = read_stamp(parent)?;
        if path.symlink_metadata().is_ok() {
            self.files.entry(path.into()).or_insert(read_stamp(path)?);
        } else if parent_stamp.is_some() {
            self.absent_paths.entry(parent.into()).or_insert((parent_stamp, BTreeSet::new())).1.insert(path.into());
        } else {
            self.watch_path(parent)?;
        }
        Ok(())
    }

    pub fn is_unchanged(&self) -> bool {
        let has_stamp = |path: &Path, expected| read_stamp(path).is_ok_and(|actual| actual == expected);
        self.files.iter().all(|(path, stamp)| has_stamp(path, *stamp))
            && self.absent_paths.iter().all(|(directory, (stamp, paths))| {
                has_stamp(directory, *stamp) || paths.iter().all(|path| has_stamp(path, None))
            })
    }
}

/// `None` if the dynamic loader would find nothing at `path`.
fn read_stamp(path: &Path) -> io::Result<Option<FileStamp>> {
    use ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    match path.metadata() {
        Ok(metadata) => Ok(Some(FileStamp::from(&metadata))),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => Ok(None),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn detects_changes_to_watched_paths_only() {
        for (written_name, is_watched) in [("present", true), ("absent", true), ("sub", true), ("other", false)] {
            let (directory, mut watch_list) = (tempfile::tempdir().unwrap(), WatchList::default());
            fs::write(directory.path().join("present"), "old").unwrap();
            for name in ["present", "absent", "sub/deep/absent"] {
                watch_list.watch_path(&directory.path().join(name)).unwrap();
            }
            assert!(watch_list.is_unchanged());
            fs::write(directory.path().join(written_name), "newer").unwrap();
            assert_eq!(watch_list.is_unchanged(), !is_watched, "{written_name}");
        }
    }
}
