//! `CRANEPIPE_DEBUG=perf`: symbols for generated code, in the map file that Linux perf reads.

use std::fs::OpenOptions;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Weak;

use super::Log;
use super::hub::CommandState;

/// A kernel's code. It is written once a command has run, by when its pipeline has its debug name.
pub(super) struct Symbol {
    pub log: Weak<Log>,
    pub kernel: String,
    pub code: Range<usize>,
}

impl Symbol {
    pub fn write(&self) {
        let Some(log) = self.log.upgrade() else { return };
        let line = format!("{:x} {:x} cranepipe {} {}\n", self.code.start, self.code.len(), log.title(), self.kernel);
        // perf fixes the path, in a folder that others can write to. Other compilers in the process append too.
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let file = OpenOptions::new().create(true).append(true).custom_flags(libc::O_NOFOLLOW).open(&path);
        if let Err(error) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
            log.warn(format!("cannot write to {path}: {error}"));
        }
    }
}

impl CommandState for Symbol {
    fn rank(&self) -> (u32, u32) {
        (0, 0)
    }

    fn end_command(&self) {
        self.write();
    }
}
