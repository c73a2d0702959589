//! A pipeline's log: the one path that every message about a shader takes.

use std::any::Any;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use super::hub::Suspect;
use super::log_file::LogFile;
use super::message::{entry, printable, printable_lines, to_stderr};
use super::perf::Symbol;
use super::{DebugFlags, Executable, Hub, Level, Listing, Place, Subject, config};

/// How much text a log keeps in memory for queries.
const KEPT_BYTES: usize = 4 << 20;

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

/// The newest entries of a log.
#[derive(Clone, Default)]
pub struct History {
    pub entries: VecDeque<String>,
    /// How many older entries are no longer held.
    pub dropped: u64,
    bytes: usize,
}

impl History {
    fn push(&mut self, entry: String) {
        self.bytes += entry.len();
        self.entries.push_back(entry);
        while self.bytes > KEPT_BYTES && self.entries.len() > 1 {
            self.bytes -= self.entries.pop_front().map_or(0, |oldest| oldest.len());
            self.dropped += 1;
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
    /// What the compiler said and built while the object was created. Queries about it must not change later.
    compile_log: String,
    executables: Vec<Arc<Executable>>,
    /// What instrumented code points at.
    probes: Vec<Arc<dyn Any + Send + Sync>>,
}

/// The messages of one pipeline or shader object.
pub struct Log {
    this: Weak<Log>,
    hub: Arc<Hub>,
    kind: ObjectKind,
    number: u64,
    captures_listings: AtomicBool,
    instrumented: AtomicBool,
    attachment: OnceLock<Arc<dyn Any + Send + Sync>>,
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
            captures_listings: AtomicBool::new(false),
            instrumented: AtomicBool::new(false),
            attachment: OnceLock::new(),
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

    /// Keeps one value for whoever compiles the object's kernels later.
    pub fn attach(&self, value: Arc<dyn Any + Send + Sync>) {
        self.attachment.get_or_init(|| value);
    }

    pub fn attachment<T: Any>(&self) -> Option<&T> {
        self.attachment.get()?.downcast_ref()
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

    /// Makes the compiler keep every listing, for the application to query.
    pub fn capture_listings(&self) {
        self.captures_listings.store(true, Ordering::Relaxed);
    }

    /// Whether the compiler should put `listing` in the next [`Executable`].
    pub fn wants(&self, listing: Listing) -> bool {
        self.captures_listings.load(Ordering::Relaxed) || self.prints(listing)
    }

    fn prints(&self, listing: Listing) -> bool {
        match listing {
            Listing::Ir => config().debug.contains(DebugFlags::IR),
            Listing::Clif => false,
            Listing::Asm => config().debug.contains(DebugFlags::ASM),
        }
    }

    /// Notes a kernel that was compiled for this object.
    pub fn record(&self, executable: Executable) {
        self.info(executable.summary());
        for (listing, text) in executable.listings.iter().filter(|(listing, _)| self.prints(*listing)) {
            self.write(Level::Info, true, [format!("{} of {}:\n{text}", listing.name(), executable.name).as_str()]);
        }
        let mut state = self.state.lock();
        if state.executables.iter().all(|known| known.name != executable.name) {
            state.executables.push(Arc::new(executable));
        }
    }

    /// Tells profilers where a kernel's code is, if the settings ask for that.
    pub fn record_code(&self, kernel: &str, code: Range<usize>) {
        if config().debug.contains(DebugFlags::PERF) {
            let symbol = Symbol { log: self.this.clone(), kernel: kernel.to_owned(), code };
            if self.kind == ObjectKind::Internal { symbol.write() } else { self.hub.touch(Arc::new(symbol)) }
        }
    }

    /// The first kernel that was compiled for each stage.
    pub fn executables(&self) -> Vec<Arc<Executable>> {
        self.state.lock().executables.clone()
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

    /// Keeps `probe` alive for the code that points at it.
    pub(super) fn adopt(&self, probe: Arc<dyn Any + Send + Sync>) {
        self.instrumented.store(true, Ordering::Relaxed);
        self.state.lock().probes.push(probe);
    }

    /// Whether the object's shaders call back into this log, so that their code serves no other object.
    pub fn is_instrumented(&self) -> bool {
        self.instrumented.load(Ordering::Relaxed)
    }

    /// Whether `CRANEPIPE_TIMEOUT` has passed, so that no more of `work` should start.
    #[inline]
    pub fn times_out(&self, work: &str) -> bool {
        let Some(log) = self.hub.is_late().then(|| self.this.upgrade()).flatten() else { return false };
        self.hub.suspect(0, || Suspect { log, source: Arc::default(), offset: 0, what: work.to_owned() });
        true
    }

    /// Runs one job of a dispatch: `run` executes the workgroups with these linear indices, in order.
    #[inline]
    pub fn run_workgroups(&self, workgroups: Range<u64>, run: impl FnOnce()) {
        if !self.is_instrumented() {
            return run();
        }
        self.hub.begin_workgroups(&workgroups);
        if !self.times_out("a dispatch") {
            run();
        }
        self.hub.end_workgroups(&workgroups);
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if self.number != 0 {
            self.hub.unregister(self.number, self.state.get_mut().handle);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn history_is_bounded_and_counts_what_it_dropped() {
        let mut history = History::default();
        (0..10).for_each(|_| history.push("x".repeat(KEPT_BYTES / 4)));
        assert_eq!((history.entries.len(), history.dropped), (4, 6));
    }
}
