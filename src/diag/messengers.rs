//! The application's message callbacks, and the messages that wait for its next call into the driver.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, ReentrantMutex, RwLock};
use rustc_hash::FxHashMap;

use super::message::{Level, entry, printable_lines, to_stderr};
use super::spool::Spool;
use super::{Log, ObjectKind};

/// The object that a message is about.
pub struct Subject {
    pub kind: ObjectKind,
    /// Zero for an object that failed to build.
    pub handle: u64,
    pub name: Option<String>,
}

/// A message on its way to a callback. The text holds no NUL.
pub struct Delivery {
    pub level: Level,
    pub text: String,
    pub subject: Option<Subject>,
}

/// One callback of the application's.
pub trait Listener: Send + Sync {
    fn accepts(&self, level: Level) -> bool;
    fn receive(&self, message: &Delivery);
}

#[derive(Default)]
struct Waiting {
    records: Spool,
    logs: FxHashMap<u64, Arc<Log>>,
}

/// An instance's listeners. Any thread may post; listeners are called only from [`Messengers::deliver`].
#[derive(Default)]
pub struct Messengers {
    listeners: RwLock<Vec<Arc<dyn Listener>>>,
    waiting: Mutex<Waiting>,
    has_waiting: AtomicBool,
    /// Keeps messages in order among delivering threads. The flag stops a callback from delivering in turn.
    delivering: ReentrantMutex<Cell<bool>>,
}

impl Messengers {
    pub fn add(&self, listener: Arc<dyn Listener>) {
        self.listeners.write().push(listener);
    }

    /// Removes a listener, after giving it what it is owed.
    pub fn remove(&self, listener: &Arc<dyn Listener>) {
        self.deliver();
        self.listeners.write().retain(|other| !Arc::ptr_eq(other, listener));
    }

    /// Reports something that concerns no pipeline.
    pub fn report(&self, level: Level, text: impl AsRef<str>) {
        let text = printable_lines(text.as_ref());
        if !self.post(level, None, &text) && matches!(level, Level::Error | Level::Warning) {
            to_stderr(&format!("cranepipe: {}", entry(level, &text)));
        }
    }

    pub(super) fn accept(&self, level: Level) -> bool {
        self.listeners.read().iter().any(|listener| listener.accepts(level))
    }

    /// Queues a message, and says whether anyone will hear it.
    pub(super) fn post(&self, level: Level, log: Option<Arc<Log>>, text: &str) -> bool {
        if !self.accept(level) {
            return false;
        }
        let number = log.as_ref().map_or(0, |log| log.number());
        let mut waiting = self.waiting.lock();
        if waiting.records.is_full() {
            return false;
        }
        waiting.records.push(&[&[level as u8], &number.to_ne_bytes(), text.as_bytes()]);
        if let Some(log) = log {
            waiting.logs.entry(number).or_insert(log);
        }
        self.has_waiting.store(true, Ordering::Release);
        true
    }

    /// Calls the listeners with all waiting messages. Call it from the application's thread, with no lock held.
    #[inline]
    pub fn deliver(&self) {
        if self.has_waiting.load(Ordering::Acquire) {
            self.deliver_waiting();
        }
    }

    fn deliver_waiting(&self) {
        let delivering = self.delivering.lock();
        if delivering.replace(true) {
            return;
        }
        // Taking the queue whole lets this call end even while a shader keeps printing.
        let Waiting { mut records, logs } = std::mem::take(&mut *self.waiting.lock());
        let listeners = self.listeners.read().clone();
        while let Some(message) = records.pop().and_then(|record| decode(record, &logs)) {
            for listener in listeners.iter().filter(|listener| listener.accepts(message.level)) {
                listener.receive(&message);
            }
        }
        // Cleared only now, so that a wait on another thread cannot return before these messages are out.
        let waiting = self.waiting.lock();
        self.has_waiting.store(!waiting.records.is_empty(), Ordering::Release);
        drop(waiting);
        delivering.set(false);
    }
}

fn decode(record: &[u8], logs: &FxHashMap<u64, Arc<Log>>) -> Option<Delivery> {
    let (&level, rest) = record.split_first()?;
    let (number, text) = rest.split_first_chunk()?;
    Some(Delivery {
        level: Level::ALL[usize::from(level)],
        text: String::from_utf8_lossy(text).into_owned(),
        subject: logs.get(&u64::from_ne_bytes(*number)).map(|log| log.subject()),
    })
}
