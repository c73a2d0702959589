//! A pipeline's log: the one path that every message about a shader takes.

mod file;
mod history;
mod kernels;
mod work;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use self::file::LogFile;
pub use self::history::History;
use self::kernels::Kernels;
use super::message::{entry, printable, printable_lines, to_stderr};
use super::{DebugFlags, Hub, Level, Place, Subject, config};

/// What owns a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Pipeline,
    Shader,
    /// A kernel of the driver's own, such as a blit. It has no number and no file.
    Internal,
}

impl ObjectKind {
    fn label(self) -> &'static str {
        match self {
            ObjectKind::Pipeline => "pipeline",
            ObjectKind::Shader => "shader",
            ObjectKind::Internal => "kernel",
        }
    }
}

#[derive(Default)]
struct State {
    name: Option<String>,
    handle: u64,
    failed: bool,
    file: Option<LogFile>,
    history: History,
    /// What the compiler said while the object was created. Queries about it must not change later.
    compile_log: String,
}

/// The messages of one pipeline or shader object.
pub struct Log {
    this: Weak<Log>,
    hub: Arc<Hub>,
    kind: ObjectKind,
    number: u64,
    kernels: Kernels,
    state: Mutex<State>,
}

impl Log {
    /// A log with the next number of this process, counting from 1.
    pub fn new(hub: &Arc<Hub>, kind: ObjectKind) -> Arc<Log> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let number = if kind == ObjectKind::Internal { 0 } else { NEXT.fetch_add(1, Ordering::Relaxed) };
        let directory = config().log_dir.as_deref().filter(|_| number != 0);
        let file = directory.and_then(|directory| LogFile::create(directory, kind.label(), number));
        let log = Arc::new_cyclic(|this| Log {
            this: this.clone(),
            hub: hub.clone(),
            kind,
            number,
            kernels: Kernels::default(),
            state: Mutex::new(State { file, ..State::default() }),
        });
        if number != 0 {
            hub.register(&log);
        }
        log
    }

    /// A log that belongs to no device, for the driver's own kernels and for tests.
    pub fn detached() -> Arc<Log> {
        Log::new(&Hub::new(Arc::default()), ObjectKind::Internal)
    }

    pub fn hub(&self) -> &Arc<Hub> {
        &self.hub
    }

    pub fn number(&self) -> u64 {
        self.number
    }

    pub fn error(&self, text: impl AsRef<str>) {
        self.report(Level::Error, None, text);
    }

    pub fn warn(&self, text: impl AsRef<str>) {
        self.report(Level::Warning, None, text);
    }

    pub fn info(&self, text: impl AsRef<str>) {
        self.report(Level::Info, None, text);
    }

    /// Adds a message, about the instruction at `place` if there is one.
    pub fn report(&self, level: Level, place: Option<Place>, text: impl AsRef<str>) {
        if level == Level::Performance && !self.wants_performance_warnings() {
            return;
        }
        let text = place.map_or_else(|| text.as_ref().to_owned(), |place| place.annotate(text.as_ref()));
        self.write(level, level != Level::Info, [text.as_str()]);
    }

    /// Whether it is worth looking for things to report with [`Level::Performance`].
    pub fn wants_performance_warnings(&self) -> bool {
        config().debug.contains(DebugFlags::PERFWARN)
    }

    /// Sends messages to the history and the messengers, and to the file or else, if `loud`, to stderr.
    pub(super) fn write<'a>(&self, level: Level, loud: bool, texts: impl IntoIterator<Item = &'a str>) {
        let mut state = self.state.lock();
        let (mut all, mut unheard) = (String::new(), String::new());
        let title = self.title_with(&state);
        for text in texts {
            let text = printable_lines(text);
            let entry = entry(level, &text);
            if !self.hub.messengers().post(level, self.this.upgrade(), &text) && loud {
                unheard.extend(["cranepipe: ", &title, ": ", &entry]);
            }
            if state.file.is_some() {
                all.push_str(&entry);
            }
            if state.handle == 0 && !level.is_run_time() && level != Level::Info {
                state.compile_log.push_str(&entry);
            }
            if self.hub.keeps_history() {
                state.history.push(entry);
            }
        }
        if !state.file.as_ref().is_some_and(|file| file.append(&all)) && !unheard.is_empty() {
            to_stderr(&unheard);
        }
        let first_failure = level == Level::Error && self.number != 0 && !std::mem::replace(&mut state.failed, true);
        drop(state);
        if let Some(this) = self.this.upgrade().filter(|_| first_failure && self.hub.keeps_history()) {
            self.hub.keep_failed(this);
        }
    }

    /// The errors and warnings from the object's creation.
    pub fn compile_log(&self) -> String {
        self.state.lock().compile_log.clone()
    }

    pub fn history(&self) -> History {
        self.state.lock().history.clone()
    }

    /// Ends the object's creation, and gives messages their object.
    pub fn set_handle(&self, handle: u64) {
        self.state.lock().handle = handle;
        self.hub.register_handle(handle, self.number);
    }

    pub fn set_name(&self, name: Option<&str>) {
        let mut state = self.state.lock();
        if state.name.as_deref() != name {
            state.name = name.map(str::to_owned);
            if let Some(file) = &mut state.file {
                file.rename(name);
            }
        }
    }

    pub fn subject(&self) -> Subject {
        let state = self.state.lock();
        Subject { kind: self.kind, handle: state.handle, name: state.name.clone() }
    }

    /// How messages name the object: `pipeline 3 "blur"`.
    pub fn title(&self) -> String {
        self.title_with(&self.state.lock())
    }

    fn title_with(&self, state: &State) -> String {
        match (&state.name, self.kind) {
            (_, ObjectKind::Internal) => self.kind.label().to_owned(),
            (Some(name), _) => format!("{} {} \"{}\"", self.kind.label(), self.number, printable(name)),
            (None, _) => format!("{} {}", self.kind.label(), self.number),
        }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if self.number != 0 {
            self.hub.unregister(self.number, self.state.get_mut().handle);
        }
    }
}
