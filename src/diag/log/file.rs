//! A pipeline's own file under `CRANEPIPE_LOG`.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;

use crate::diag::message::{printable, to_stderr};

const MAX_NAME_CHARS: usize = 48;
/// Processes in different containers can have one id, so a taken name is tried again with a suffix.
const MAX_ATTEMPTS: u32 = 10_000;

/// The file is opened for each write: an application may have more pipelines than file descriptors.
pub(super) struct LogFile {
    directory: &'static Path,
    stem: String,
    path: PathBuf,
}

impl LogFile {
    /// Creates `<kind>-<number>.<process id>.log`, or says once why it cannot.
    pub fn create(directory: &'static Path, kind: &str, number: u64) -> Option<LogFile> {
        let stem = format!("{kind}-{number}");
        let path = fs::create_dir_all(directory).and_then(|()| claim(directory, &stem));
        path.map(|path| LogFile { directory, stem, path }).inspect_err(|error| complain(directory, error)).ok()
    }

    /// Appends `text`, and says whether that worked.
    pub fn append(&self, text: &str) -> bool {
        let written = OpenOptions::new().append(true).open(&self.path).and_then(|mut f| f.write_all(text.as_bytes()));
        written.inspect_err(|error| complain(self.directory, error)).is_ok()
    }

    /// Puts the debug name in the file's name. If that fails, the file keeps the name that it has.
    pub fn rename(&mut self, name: Option<&str>) {
        let stem = name.map_or_else(|| self.stem.clone(), |name| format!("{}-{}", self.stem, file_safe(name)));
        if let Ok(path) = claim(self.directory, &stem)
            && fs::rename(&self.path, &path).is_ok()
        {
            self.path = path;
        }
    }
}

/// Creates an empty file that no other process has.
fn claim(directory: &Path, stem: &str) -> io::Result<PathBuf> {
    for attempt in 0..MAX_ATTEMPTS {
        let suffix = if attempt == 0 { String::new() } else { format!("-{attempt}") };
        let path = directory.join(format!("{stem}.{}{suffix}.log", std::process::id()));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            result => return result.map(|_| path),
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

fn file_safe(name: &str) -> String {
    name.chars().take(MAX_NAME_CHARS).map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

fn complain(directory: &Path, error: &io::Error) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let directory = directory.to_string_lossy();
        let directory = printable(&directory);
        to_stderr(&format!("cranepipe: cannot write to CRANEPIPE_LOG folder {directory}: {error}; using stderr\n"));
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_inside_the_folder_and_never_share_a_file() {
        let folder = tempfile::tempdir().unwrap();
        let directory: &Path = Box::leak(folder.path().into());
        let [mut first, mut second] = [(); 2].map(|()| LogFile::create(directory, "pipeline", 1).unwrap());
        first.append("one");
        second.append("two");
        first.rename(Some("../x\n"));
        second.rename(Some("../x\n"));
        assert_eq!(first.path, directory.join(format!("pipeline-1-___x_.{}.log", std::process::id())));
        assert_eq!(fs::read_to_string(&first.path).unwrap(), "one");
        assert_eq!(fs::read_to_string(&second.path).unwrap(), "two");
        assert_eq!(fs::read_dir(directory).unwrap().count(), 2);
    }
}
