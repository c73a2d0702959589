//! The file through which checked processes tell `cranepipe run` what they found.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use super::message::printable;
use super::{Level, Messengers, config};

/// Adds `count` occurrences of a finding to the file, if there is one. Each line is one write, so processes can share it.
pub(super) fn append(site: &str, count: u64) {
    let Some(path) = &config().findings else { return };
    let line = format!("{count} {}\n", printable(site));
    let file = OpenOptions::new().create(true).append(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
        Messengers::default().report(Level::Warning, format!("cannot write to {}: {error}", path.display()));
    }
}

/// How often each site was reported.
#[derive(Debug, Default)]
pub struct Summary(BTreeMap<String, u64>);

impl Summary {
    /// There is no file when nothing was found.
    pub fn read(path: &Path) -> Summary {
        let mut summary = Summary::default();
        for line in File::open(path).into_iter().flat_map(|file| BufReader::new(file).lines().map_while(Result::ok)) {
            if let Some((count, site)) = line.split_once(' ') {
                *summary.0.entry(site.to_owned()).or_default() += count.parse().unwrap_or(1);
            }
        }
        summary
    }

    pub fn is_clean(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0.len() {
            0 => writeln!(f, "cranepipe: the checkers found no problems")?,
            1 => writeln!(f, "cranepipe: the checkers found 1 problem:")?,
            count => writeln!(f, "cranepipe: the checkers found {count} problems:")?,
        }
        self.0.iter().try_for_each(|(site, &count)| writeln!(f, "  {site} ({})", times(count)))
    }
}

pub(super) fn times(count: u64) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}
