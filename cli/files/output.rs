//! Writes output files atomically.
//!
//! Nothing is synced to disk: outputs can be regenerated, and `fsync` would cost more than generating them.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, IoSlice, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use rustix::fs::Access;
use tempfile::NamedTempFile;

use super::{FileError, is_standard_stream};

/// Matches Linux's limit on nested symbolic links.
const MAX_SYMLINK_DEPTH: usize = 40;

/// Writes the concatenation of `chunks` to `path`.
pub(crate) fn write_output(path: &Path, chunks: &[&[u8]]) -> Result<(), FileError> {
    let (name, result) = if is_standard_stream(path) {
        // `Stdout` would search every chunk for newlines.
        let stream = io::stdout().as_fd().try_clone_to_owned();
        (Path::new("<stdout>"), stream.and_then(|stream| write_chunks(&stream.into(), chunks)))
    } else {
        (path, write_file(path, chunks))
    };
    match result {
        // A reader such as `head` may close the pipe early.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(|source| FileError::Write { name: name.display().to_string(), source }),
    }
}

fn write_file(path: &Path, chunks: &[&[u8]]) -> io::Result<()> {
    let mut path = path.to_path_buf();
    for _ in 0..MAX_SYMLINK_DEPTH {
        match fs::symlink_metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return replace_file(&path, None, chunks),
            Err(error) => return Err(error),
            Ok(metadata) if metadata.is_file() => return replace_file(&path, Some(&metadata), chunks),
            Ok(metadata) if metadata.is_symlink() && !is_procfs_link(&metadata) => {
                path.set_file_name(fs::read_link(&path)?)
            }
            // A device, a FIFO or a descriptor of the caller cannot be replaced.
            Ok(_) => return write_chunks(&File::options().append(true).open(&path)?, chunks),
        }
    }
    Err(rustix::io::Errno::LOOP.into())
}

/// Whether `link` is on procfs, as the targets of `/dev/stdout` and `/dev/fd/3` are.
fn is_procfs_link(link: &Metadata) -> bool {
    fs::symlink_metadata("/proc/self").is_ok_and(|proc| proc.dev() == link.dev())
}

fn replace_file(path: &Path, existing_metadata: Option<&Metadata>, chunks: &[&[u8]]) -> io::Result<()> {
    if existing_metadata.is_some() {
        // `rename` ignores the permissions of the file that it replaces.
        rustix::fs::access(path, Access::WRITE_OK)?;
    }
    let temporary_file = create_temporary_sibling(path)?;
    existing_metadata
        .map_or(Ok(()), |existing_metadata| copy_owner_and_mode(temporary_file.as_file(), existing_metadata))?;
    write_chunks(temporary_file.as_file(), chunks)?;
    temporary_file.persist(path)?;
    Ok(())
}

fn copy_owner_and_mode(file: &File, existing_metadata: &Metadata) -> io::Result<()> {
    // Only root may change the owner, so a failure is expected.
    let _ = fchown(file, Some(existing_metadata.uid()), Some(existing_metadata.gid()));
    file.set_permissions(existing_metadata.permissions())
}

fn create_temporary_sibling(path: &Path) -> io::Result<NamedTempFile> {
    // `File::create_new` applies the umask, whereas tempfile's default mode is 0600.
    let create_file_in = |directory: &Path| {
        tempfile::Builder::new().prefix(".mirctl-").suffix(".tmp").make_in(directory, |path| File::create_new(path))
    };
    let directory = path.parent().unwrap_or(path);
    // tempfile makes the path absolute, which fails if an ancestor of the working directory is not searchable.
    create_file_in(directory)
        .or_else(|error| create_file_in(&Path::new("/proc/self/cwd").join(directory)).or(Err(error)))
}

fn write_chunks(mut file: &File, chunks: &[&[u8]]) -> io::Result<()> {
    let mut slices: Vec<_> = chunks.iter().filter(|chunk| !chunk.is_empty()).map(|chunk| IoSlice::new(chunk)).collect();
    let mut remaining_slices = slices.as_mut_slice();
    while !remaining_slices.is_empty() {
        match file.write_vectored(remaining_slices) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written_byte_count) => IoSlice::advance_slices(&mut remaining_slices, written_byte_count),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
