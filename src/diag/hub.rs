//! A device's diagnostics: its logs, the output of the running command, and the submission's time limit.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use parking_lot::Mutex;

use super::order::{Key, Progress, Sorter};
use super::{Level, Log, Messengers, Source, config};

/// How many logs of objects that failed to build stay available for queries.
const KEPT_FAILURES: usize = 256;
const RECORDS_PER_WRITE: usize = 512;

/// Why the device was lost.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub description: String,
}

/// What was running when time ran out.
pub(super) struct Suspect {
    pub log: Arc<Log>,
    pub source: Arc<Source>,
    pub offset: u32,
    pub what: String,
}

/// State that instrumented code builds up during a command.
pub(super) trait CommandState: Send + Sync {
    /// Reports come out in this order, whatever the schedule was.
    fn rank(&self) -> (u32, u32);
    /// Reports what the command found and forgets the rest.
    fn end_command(&self);
}

#[derive(Default)]
struct Output {
    records: Sorter,
    progress: Progress,
}

/// What the logs of one device share.
pub struct Hub {
    messengers: Arc<Messengers>,
    logs: Mutex<BTreeMap<u64, Weak<Log>>>,
    /// The number of the newest log that each handle had.
    handles: Mutex<BTreeMap<u64, u64>>,
    failed: Mutex<VecDeque<Arc<Log>>>,
    keeps_history: AtomicBool,
    /// Whether the running command has used `output` or `touched`.
    active: AtomicBool,
    output: Mutex<Output>,
    touched: Mutex<Vec<Arc<dyn CommandState>>>,
    created: Instant,
    /// When the running submission is out of time, in nanoseconds since `created`.
    deadline: AtomicU64,
    suspect: Mutex<Option<(u32, Suspect)>>,
    /// Not zero once a timeout has cut work short. Generated code reads it.
    pub(super) is_stopping: AtomicU32,
    fault: OnceLock<Fault>,
}

impl Hub {
    pub fn new(messengers: Arc<Messengers>) -> Arc<Hub> {
        Arc::new(Hub {
            messengers,
            logs: Mutex::default(),
            handles: Mutex::default(),
            failed: Mutex::default(),
            keeps_history: AtomicBool::new(false),
            active: AtomicBool::new(false),
            output: Mutex::default(),
            touched: Mutex::default(),
            created: Instant::now(),
            deadline: AtomicU64::new(u64::MAX),
            suspect: Mutex::default(),
            is_stopping: AtomicU32::new(0),
            fault: OnceLock::new(),
        })
    }

    pub fn messengers(&self) -> &Arc<Messengers> {
        &self.messengers
    }

    /// Makes logs keep their entries in memory, for the application to query.
    pub fn keep_history(&self) {
        self.keeps_history.store(true, Ordering::Relaxed);
    }

    pub(super) fn keeps_history(&self) -> bool {
        self.keeps_history.load(Ordering::Relaxed)
    }

    pub(super) fn register(&self, log: &Arc<Log>) {
        self.logs.lock().insert(log.number(), Arc::downgrade(log));
    }

    pub(super) fn register_handle(&self, handle: u64, number: u64) {
        self.handles.lock().insert(handle, number);
    }

    pub(super) fn unregister(&self, number: u64, handle: u64) {
        self.logs.lock().remove(&number);
        let mut handles = self.handles.lock();
        if handles.get(&handle) == Some(&number) {
            handles.remove(&handle);
        }
    }

    pub(super) fn keep_failed(&self, log: Arc<Log>) {
        let mut failed = self.failed.lock();
        failed.push_back(log);
        if failed.len() > KEPT_FAILURES {
            failed.pop_front();
        }
    }

    /// Releases the logs of failed objects, which point back at the hub. Call it when the device is destroyed.
    pub fn close(&self) {
        self.failed.lock().clear();
    }

    pub fn log(&self, number: u64) -> Option<Arc<Log>> {
        self.logs.lock().get(&number)?.upgrade()
    }

    /// The log of the pipeline or shader object with this handle.
    pub fn log_of(&self, handle: u64) -> Option<Arc<Log>> {
        let number = *self.handles.lock().get(&handle)?;
        self.log(number)
    }

    /// The logs of live objects and of the latest failed ones, oldest first.
    pub fn logs(&self) -> Vec<Arc<Log>> {
        self.logs.lock().values().filter_map(Weak::upgrade).collect()
    }

    /// Starts the clock of `CRANEPIPE_TIMEOUT`.
    #[inline]
    pub fn begin_submission(&self) {
        if let Some(limit) = config().timeout {
            let deadline = self.created.elapsed().saturating_add(limit).as_nanos();
            self.deadline.store(deadline.try_into().unwrap_or(u64::MAX), Ordering::Relaxed);
        }
    }

    /// Writes out all that the last dispatch or rendering pass printed or found. An error loses the device.
    #[inline]
    pub fn end_command(&self) -> Result<(), Fault> {
        if self.active.load(Ordering::Acquire) {
            self.flush();
        }
        if self.is_late() && self.fault().is_none() {
            self.time_out();
        }
        self.fault.get().cloned().map_or(Ok(()), Err)
    }

    fn flush(&self) {
        self.active.store(false, Ordering::Release);
        let mut output = std::mem::take(&mut *self.output.lock());
        self.release(&mut output.records, Key::LAST);
        let mut touched = std::mem::take(&mut *self.touched.lock());
        touched.sort_by_key(|state| state.rank());
        touched.iter().for_each(|state| state.end_command());
    }

    /// Has `state` told when the running command ends.
    pub(super) fn touch(&self, state: Arc<dyn CommandState>) {
        self.active.store(true, Ordering::Release);
        self.touched.lock().push(state);
    }

    /// What lost the device, if anything has.
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.get()
    }

    /// Records why the device is lost. The first cause stays, and the result says whether this is it.
    pub fn set_fault(&self, description: String) -> bool {
        self.fault.set(Fault { description }).is_ok()
    }

    /// Whether the submission has run for longer than `CRANEPIPE_TIMEOUT`.
    pub(super) fn is_late(&self) -> bool {
        let deadline = self.deadline.load(Ordering::Relaxed);
        deadline != u64::MAX && self.created.elapsed().as_nanos() > deadline.into()
    }

    /// Notes work that a timeout cut short. The loop that has gone round most gets the blame.
    pub(super) fn suspect(&self, rounds: u32, describe: impl FnOnce() -> Suspect) {
        self.is_stopping.store(1, Ordering::Relaxed);
        let mut suspect = self.suspect.lock();
        if suspect.as_ref().is_none_or(|(most, _)| rounds > *most) {
            *suspect = Some((rounds, describe()));
        }
    }

    fn time_out(&self) {
        let text = format!("timed out after {} s", config().timeout.unwrap_or_default().as_secs_f64());
        let Some((_, Suspect { log, source, offset, what })) = self.suspect.lock().take() else {
            self.messengers.report(Level::Error, format!("a submission {text}; the device is lost"));
            self.set_fault(format!("a submission {text}"));
            return;
        };
        let place = source.at(offset);
        log.report(Level::Error, Some(place), format!("{text} in {what}; the device is lost"));
        let at = if offset == 0 { String::new() } else { format!("{place}: ") };
        self.set_fault(format!("{at}{text} in {what}, {}", log.title()));
    }

    /// Queues printf records. `settled` is a key in the same workgroup before which nothing more can come.
    pub(super) fn print(&self, log: &Log, records: impl Iterator<Item = (Key, String)>, settled: Option<Key>) {
        self.active.store(true, Ordering::Release);
        let output = &mut *self.output.lock();
        records.for_each(|(key, text)| output.records.push(key, log.number(), text));
        let settled = settled.filter(|key| output.progress.leads(key.unit));
        if let Some(limit) = output.records.is_full().then_some(Key::LAST).or(settled) {
            self.release(&mut output.records, limit);
        }
    }

    pub(super) fn begin_workgroups(&self, workgroups: &Range<u64>) {
        self.active.store(true, Ordering::Release);
        self.output.lock().progress.note(workgroups, false);
    }

    pub(super) fn end_workgroups(&self, workgroups: &Range<u64>) {
        let output = &mut *self.output.lock();
        output.progress.note(workgroups, true);
        self.release(&mut output.records, Key { unit: output.progress.frontier, ..Key::default() });
    }

    /// Writes the records up to `limit` to their logs.
    fn release(&self, records: &mut Sorter, limit: Key) {
        loop {
            let batch: Vec<_> = std::iter::from_fn(|| records.pop(limit)).take(RECORDS_PER_WRITE).collect();
            if batch.is_empty() {
                return;
            }
            for run in batch.chunk_by(|a, b| a.0 == b.0) {
                if let Some(log) = self.log(run[0].0) {
                    log.write(Level::Printf, true, run.iter().map(|(_, text)| text.as_str()));
                }
            }
        }
    }
}
