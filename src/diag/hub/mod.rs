//! A device's diagnostics: its logs, and what the running command has for them.

mod timeout;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use super::order::{Key, Progress, Sorter};
use super::{Level, Log, Messengers};
pub(super) use timeout::Suspect;
use timeout::Timer;

/// How many logs of objects that failed to build stay available for queries.
const KEPT_FAILURES: usize = 256;
const RECORDS_PER_WRITE: usize = 512;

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
    timer: Timer,
    /// Not zero once a timeout has cut work short. Generated code reads it.
    pub(super) is_stopping: AtomicU32,
    fault: OnceLock<String>,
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
            timer: Timer::new(),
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

    /// Writes out all that the last dispatch or rendering pass printed or found. An error loses the device.
    #[inline]
    pub fn end_command(&self) -> Result<(), String> {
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
    pub fn fault(&self) -> Option<&str> {
        self.fault.get().map(String::as_str)
    }

    /// Records why the device is lost. The first cause stays, and the result says whether this is it.
    pub fn set_fault(&self, description: String) -> bool {
        self.fault.set(description).is_ok()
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
